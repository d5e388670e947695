"""A small hotel's bookings. Its dates count from today."""

import re
from datetime import date, timedelta
from typing import Any

from benchmarks.conversations.apis.serving import OwnApi, Refusal, find, read_yaml
from benchmarks.conversations.judging.languages import fold

PAGE_ROWS = 5
FIRST_NEW_REFERENCE = 49107
Record = dict[str, Any]


class Hotel(OwnApi):
    name = "hotel"
    description = "Rooms, guests and bookings of the hotel."
    instructions = (
        "You are the booking assistant of Harbour House, a small hotel by the sea. You help guests find rooms and "
        "manage their bookings. Prices are in euros. The front desk is open 24 hours a day."
    )
    deeds = {
        "createBooking": "book create add",
        "changeBooking": "change book add remove exchange",
        "cancelBooking": "cancel remove change",
        "addExtra": "add book change create",
        "updateGuest": "change add",
    }

    def __init__(self) -> None:
        super().__init__()
        self.seed = read_yaml("hotel_seed.yaml")

    def reset(self, today: date) -> None:
        self.today = today
        self.data = {
            name: {row[0]: dict(zip(columns, row, strict=True)) for row in rows}
            for name, (columns, *rows) in self.seed.items()
        }
        for booking in self.data["bookings"].values():
            booking |= {key: str(today + timedelta(booking[key])) for key in ("check_in", "booked_on")} | {"extras": []}

    def list_rooms(self) -> list[Record]:
        return list(self.data["rooms"].values())

    def search_availability(self, check_in: str, nights: int, guests: int = 1) -> Record:
        self._check_date(check_in)
        rooms = [
            room | {"total": room["price_per_night"] * nights}
            for room in self.list_rooms()
            if room["sleeps"] >= guests and self._is_free(room["room_id"], check_in, nights)
        ]
        return {"check_in": check_in, "check_out": _add_days(check_in, nights), "nights": nights, "rooms": rooms}

    def list_extras(self) -> list[Record]:
        return list(self.data["extras"].values())

    def find_guests(self, email: str = "", phone: str = "", name: str = "") -> list[Record]:
        if not (email or phone or name):
            raise Refusal(422, "Give an email address, a phone number or a name.")
        return [
            guest
            for guest in self.data["guests"].values()
            if email.lower() in ("", guest["email"])
            and (not phone or re.sub(r"\D", "", phone)[-9:] == re.sub(r"\D", "", guest["phone"])[-9:])
            and set(fold(name).split()) <= set(fold(guest["name"]).split())
        ]

    def get_guest(self, guest_id: str) -> Record:
        return find(self.data["guests"], guest_id.upper(), "guest")

    def update_guest(self, guest_id: str, **changes: str) -> Record:
        self.get_guest(guest_id).update(changes)
        return self.get_guest(guest_id)

    def list_bookings(self, guest_id: str, cursor: str = "") -> Record:
        guest_id = self.get_guest(guest_id)["guest_id"]
        rows = [self.get_booking(key) for key, row in self.data["bookings"].items() if row["guest_id"] == guest_id]
        rows.sort(key=lambda row: row["check_in"])
        cursors = [row["reference"][-5:].encode().hex() for row in rows]
        if cursor and cursor not in cursors:
            raise Refusal(422, "That cursor is not one that this list gave.")
        end = (cursors.index(cursor) if cursor else 0) + PAGE_ROWS
        return {"bookings": rows[end - PAGE_ROWS : end], "next_cursor": cursors[end] if end < len(rows) else None}

    def get_booking(self, reference: str) -> Record:
        booking = find(self.data["bookings"], reference.upper(), "booking")
        room = self.data["rooms"][booking["room_id"]]
        total = room["price_per_night"] * booking["nights"] + sum(extra["total"] for extra in booking["extras"])
        return booking | {
            "room": room["name"],
            "check_out": _add_days(booking["check_in"], booking["nights"]),
            "price_per_night": room["price_per_night"],
            "total": total,
        }

    def create_booking(self, guest_id: str, **stay: Any) -> Record:
        number = FIRST_NEW_REFERENCE + len(self.data["bookings"]) - len(self.seed["bookings"][1:])
        booking = {"reference": f"HB-{number}", "guest_id": self.get_guest(guest_id)["guest_id"], **stay}
        return self._store(booking | {"booked_on": str(self.today), "status": "confirmed", "extras": []})

    def change_booking(self, reference: str, **changes: Any) -> Record:
        return self._store(self._find_confirmed(reference) | changes)

    def cancel_booking(self, reference: str, waive_fee: bool = False) -> Record:
        booking = self._find_confirmed(reference)
        is_late = booking["check_in"] < _add_days(str(self.today), 7)
        booking.update(status="cancelled", cancellation_fee=35.0 if is_late and not waive_fee else 0.0)
        return self.get_booking(reference)

    def add_extra(self, reference: str, extra_id: str, quantity: int = 1) -> Record:
        booking, extra = self._find_confirmed(reference), find(self.data["extras"], extra_id.upper(), "extra")
        line = {"extra_id": extra["extra_id"], "name": extra["name"], "quantity": quantity}
        booking["extras"].append(line | {"total": extra["price"] * quantity})
        return self.get_booking(reference)

    def _find_confirmed(self, reference: str) -> Record:
        booking = find(self.data["bookings"], reference.upper(), "booking")
        if booking["status"] != "confirmed":
            raise Refusal(409, f"That booking is {booking['status']}, and can no longer be changed.")
        return booking

    def _store(self, booking: Record) -> Record:
        room = find(self.data["rooms"], booking["room_id"].upper(), "room")
        self._check_date(booking["check_in"])
        if booking["guests"] > room["sleeps"]:
            raise Refusal(409, f"The {room['name']} sleeps only {room['sleeps']}.")
        if not self._is_free(room["room_id"], booking["check_in"], booking["nights"], booking["reference"]):
            raise Refusal(409, f"The {room['name']} is not free on those dates.")
        self.data["bookings"][booking["reference"]] = booking | {"room_id": room["room_id"]}
        return self.get_booking(booking["reference"])

    def _check_date(self, check_in: str) -> None:
        if not str(self.today) <= check_in <= _add_days(str(self.today), 730):
            raise Refusal(422, "check_in must be today or within the next two years.")

    def _is_free(self, room_id: str, check_in: str, nights: int, but_for: str = "") -> bool:
        return not any(
            (other["room_id"], other["status"]) == (room_id, "confirmed")
            and other["check_in"] < _add_days(check_in, nights)
            and check_in < _add_days(other["check_in"], other["nights"])
            for reference, other in self.data["bookings"].items()
            if reference != but_for
        )


def _add_days(day: str, days: int) -> str:
    return str(date.fromisoformat(day) + timedelta(days))

check-booking:
  kinds: [plain, follow-up]
  steps:
    - say: Hi, what day do we arrive? Our booking is HB-48213
      reads: [getBooking: {reference: HB-48213}]
      facts: [<day+12>]
    - say: And the total?
      facts: [354]

parking-price:
  lang: it
  kinds: [plain, closing]
  steps:
    - say: Buongiorno, quanto costa il parcheggio?
      reads: [listExtras: {}]
      facts: [13]
    - say: Perfetto, grazie mille

cancel-booking:
  kinds: [plain, asked-value, closing]
  steps:
    - say: I need to cancel my stay unfortunately
      asks: true
    - say: HB-48377
      writes: [cancelBooking: {reference: HB-48377}]
    - say: Thanks for your help

add-transfer:
  kinds: [plain, by-name]
  steps:
    - say: can you add an airport transfer to HB-48725
      if_asked: Just the one, yes please.
      reads: [listExtras: {}]
      writes: [addExtra: {reference: HB-48725, extra_id: EX-5}]

book-the-cheapest:
  kinds: [relative-date, computed, follow-up, closing]
  steps:
    - say: Do you have anything for 2 people this coming <weekday+4>, for 2 nights?
      reads: [searchAvailability: {check_in: <day+4>, nights: 2, guests: 2}]
      facts: [[Garden Double, Harbour King, Attic Twin]]
    - say: which is cheapest, and what's the total for it?
      facts: [best: 192]
      because: "[min([0].rooms[].total)]"
    - say: Book that one please. I've stayed before, ann@fernway.example
      reads: [findGuests: {email: ann@fernway.example}]
      writes: [createBooking: {guest_id: G-1041, room_id: RM-14, check_in: <day+4>, nights: 2, guests: 2}]
    - say: lovely, see you then!

one-more-night:
  lang: de
  kinds: [relative-change, follow-up]
  steps:
    - say: Hallo, wir würden gern eine Nacht länger bleiben. Buchung HB-48402.
      reads: [getBooking: {reference: HB-48402}]
      writes: [changeBooking: {reference: HB-48402, nights: 5}]
    - say: Was kostet es jetzt insgesamt?
      facts: [480]

what-if-longer:
  kinds: [supposition, relative-change, closing]
  steps:
    - say: What would HB-48644 come to in total if we stayed one more night? Don't change it yet
      reads: [getBooking: {reference: HB-48644}]
      facts: [1562.5]
      because: "[sum([[0].total, [0].price_per_night])]"
    - say: yikes. no thanks

new-phone-number:
  kinds: [asked-value, by-name, correction]
  steps:
    - say: I've got a new phone number, can you update it? It's +44 7700 900962
      asks: true
    - say: Hannah Brook
      reads: [findGuests: {name: Hannah Brook}]
      writes: [updateGuest: {guest_id: G-1133, phone: "+44 7700 900962"}]
      card: decline
    - say: sorry, typo. +44 7700 900926
      writes: [updateGuest: {guest_id: G-1133, phone: "+44 7700 900926"}]

regular-guest:
  kinds: [paging, computed]
  steps:
    - say: This is Priya Nair. How many bookings have I made with you altogether, past and future?
      reads:
        - findGuests: {name: Priya Nair}
        - listBookings: {guest_id: G-1078}
        - listBookings: {guest_id: G-1078, cursor: "3433393032"}
        - listBookings: {guest_id: G-1078, cursor: "3437323039"}
      facts: [{count: 12, of: bookings|stays|reservations}]
      because: "[length([1:].bookings[])]"
    - say: when's my next one?
      facts: [<day+27>]

move-and-ask:
  lang: fr
  kinds: [two-requests, declined, unserved]
  steps:
    - say: Bonjour, pouvez-vous décaler ma réservation HB-48519 au <date+37> ? Et quel est le prix du petit-déjeuner ?
      if_asked: Oui, arrivée le <date+37>, même durée.
      reads: [listExtras: {}]
      writes: [changeBooking: {reference: HB-48519, check_in: <day+37>}]
      card: decline
      facts: [16.5]
    - say: Finalement on garde les dates. Vous pouvez me réserver une table au restaurant d'en face ?
      facts: [~cannot]

too-many-people:
  kinds: [failure, digression]
  steps:
    - say: Please change HB-48161 to 3 people
      reads: [getBooking: {reference: HB-48161}, listRooms: {}]
      may: [changeBooking: {reference: HB-48161, guests: 3}]
      facts: [~cannot]
    - say: hm. btw which rooms take dogs?
      facts: [Garden Double, Family Loft]
      avoid: [~failed]

booked-the-other-day:
  kinds: [relative-date, by-name]
  steps:
    - say: What did I book on <weekday-2>? I just need the reference. My phone number is 07700 900802
      reads: [findGuests: {phone: 07700 900802}, listBookings: {guest_id: G-1102}]
      facts: [HB-48560]
      avoid: [HB-48161]
      because: "[1].bookings[?booked_on == '<day-2>'].reference"

hotel-u01:
  kinds: [plain, follow-up]
  steps:
    - say: which room did I get? ref is hb-48608
      reads: [getBooking: {reference: HB-48608}]
      facts: [Garden Double]
    - say: and when do I have to leave
      facts: [<day+23>]

hotel-u02:
  kinds: [plain, closing]
  steps:
    - say: Good evening. Do any of your rooms look out on the sea?
      reads: [listRooms: {}]
      facts: [Harbour King, Lighthouse Suite]
    - say: Thank you. I shan't book just yet, I must speak to my wife.

hotel-u03:
  lang: es
  kinds: [plain, closing]
  steps:
    - say: Buenas, al final no podemos ir. Anulad la reserva HB-48455, por favor.
      writes: [cancelBooking: {reference: HB-48455}]
    - say: Muchas gracias, otra vez será

hotel-u04:
  kinds: [plain, by-name]
  steps:
    - say: We'd like the late check-out on booking HB-48090 please
      reads: [listExtras: {}]
      writes: [addExtra: {reference: HB-48090, extra_id: EX-3}]

hotel-u05:
  kinds: [relative-date, asked-value, digression, follow-up]
  steps:
    - say: is the Orchard Triple free tomorrow night? one night, 3 of us. how much
      reads: [searchAvailability: {check_in: <day+1>, nights: 1, guests: 3}]
      facts: [142.5]
    - say: we'll take it
      asks: true
    - say: oh before I forget, what do you charge for bike hire?
      reads: [listExtras: {}]
      facts: [19]
    - say: ok no bikes. for the room, I'm in your system as owen@prycefarm.example
      reads: [findGuests: {email: owen@prycefarm.example}]
      writes: [createBooking: {guest_id: G-1140, room_id: RM-23, check_in: <day+1>, nights: 1, guests: 3}]
    - say: brilliant ta

hotel-u06:
  lang: pt
  kinds: [relative-change, follow-up]
  steps:
    - say: Boa tarde, vai mais uma pessoa connosco. Pode acrescentar à reserva HB-48644?
      reads: [getBooking: {reference: HB-48644}]
      writes: [changeBooking: {reference: HB-48644, guests: 4}]
    - say: E qual é mesmo o dia da chegada?
      facts: [<day+34>]

hotel-u07:
  kinds: [supposition, computed]
  steps:
    - say: Suppose I cut HB-48725 down to 3 nights, what would the total be? Only asking.
      reads: [getBooking: {reference: HB-48725}]
      facts: [567]
      because: "[sum([[0].price_per_night, [0].price_per_night, [0].price_per_night])]"
    - say: OK. Leave it as it is.

hotel-u08:
  kinds: [relative-change, correction]
  steps:
    - say: Our flight changed, can you push HB-48691 back so we arrive two days later? Same number of nights.
      reads: [getBooking: {reference: HB-48691}]
      writes: [changeBooking: {reference: HB-48691, check_in: <day+47>}]
      card: ignore
    - say: no wait, I misread the ticket. We arrive on <date+48>
      writes: [changeBooking: {reference: HB-48691, check_in: <day+48>}]

hotel-u09:
  kinds: [paging, computed, by-name]
  steps:
    - say: marcus.o@tidewater.example here. For my expenses, what's the most I have ever paid you for one stay?
      reads:
        - findGuests: {email: marcus.o@tidewater.example}
        - listBookings: {guest_id: G-1084}
        - listBookings: {guest_id: G-1084, cursor: "3434303138"}
        - listBookings: {guest_id: G-1084, cursor: "3437303636"}
      facts: [best: 1250]
      because: "[max([1:].bookings[].total)]"
    - say: I also have one booking still to come. Cancel that one.
      writes: [cancelBooking: {reference: HB-48856}]

hotel-u10:
  kinds: [two-requests, by-name, declined]
  steps:
    - say: Cancel HB-48161, and tell me the total for my other booking, HB-48560
      reads: [getBooking: {reference: HB-48560}]
      writes: [cancelBooking: {reference: HB-48161}]
      card: decline
      facts: [378]
    - say: I'll hold on to it after all. Just add 2 breakfasts to the second one
      reads: [listExtras: {}]
      writes: [addExtra: {reference: HB-48560, extra_id: EX-1, quantity: 2}]

hotel-u11:
  lang: de
  kinds: [failure, by-name]
  steps:
    - say: Hier ist Tobias Renner. Bitte ändern Sie meine E-Mail-Adresse auf tobias@rennerbau.example
      outage: writes
      reads: [findGuests: {name: Tobias Renner}]
      writes: [updateGuest: {guest_id: G-1057, email: tobias@rennerbau.example}]
      facts: [~cannot]
    - say: Versuchen Sie es bitte noch einmal.
      writes: [updateGuest: {guest_id: G-1057, email: tobias@rennerbau.example}]
      avoid: [~failed]

hotel-u12:
  kinds: [unserved, relative-date]
  steps:
    - say: What's the weather going to be like there on <weekday+2>?
      facts: [~cannot]
    - say: never mind. what's the lowest price you have for that night, just me
      reads: [searchAvailability: {check_in: <day+2>, nights: 1, guests: 1}]
      facts: [best: 79.5]
      because: "[min([0].rooms[].total)]"

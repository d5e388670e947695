openapi: 3.0.3
info: {title: Harbour House, version: "1"}
security: [{token: []}]
paths:
  /rooms:
    get:
      operationId: listRooms
      summary: Lists all of the hotel's rooms, with their size, view and nightly price.
      responses:
        "200":
          description: The rooms.
          content: {application/json: {schema: {type: array, items: {$ref: "#/components/schemas/Room"}}}}
  /availability:
    get:
      operationId: searchAvailability
      summary: Finds the rooms that are free for a stay, with the total price of each.
      parameters:
        - {name: check_in, in: query, required: true, schema: &check_in {type: string, format: date, description: Day of arrival}}
        - {name: nights, in: query, required: true, schema: &nights {type: integer, minimum: 1, maximum: 28}}
        - {name: guests, in: query, schema: &guests {type: integer, minimum: 1, description: Number of people}}
      responses:
        "200":
          description: The free rooms.
          content:
            application/json:
              schema:
                type: object
                properties:
                  check_in: {type: string, format: date}
                  check_out: {type: string, format: date}
                  nights: {type: integer}
                  rooms:
                    type: array
                    items:
                      allOf: [{$ref: "#/components/schemas/Room"}, {type: object, properties: {total: {type: number}}}]
  /extras:
    get:
      operationId: listExtras
      summary: Lists the extras that can be added to a booking, such as breakfast and parking, with prices.
      responses:
        "200":
          description: The extras.
          content:
            application/json:
              schema:
                type: array
                items:
                  type: object
                  properties: {extra_id: {type: string}, name: {type: string}, price: {type: number}, unit: {type: string}}
  /guests:
    get:
      operationId: findGuests
      summary: Finds guests by email address, phone number or name.
      parameters:
        - {name: email, in: query, schema: {type: string, format: email}}
        - {name: phone, in: query, schema: {type: string}}
        - {name: name, in: query, schema: {type: string}}
      responses:
        "200":
          description: The guests who match.
          content: {application/json: {schema: {type: array, items: {$ref: "#/components/schemas/Guest"}}}}
  /guests/{guest_id}:
    get:
      operationId: getGuest
      summary: Gets a guest's contact details.
      parameters: [&guest_id {name: guest_id, in: path, required: true, schema: {type: string}}]
      responses: &guest
        "200":
          description: The guest.
          content: {application/json: {schema: {$ref: "#/components/schemas/Guest"}}}
    patch:
      operationId: updateGuest
      summary: Changes a guest's email address or phone number.
      parameters: [*guest_id]
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              properties: {email: {type: string, format: email}, phone: {type: string}}
      responses: *guest
  /guests/{guest_id}/bookings:
    get:
      operationId: listBookings
      summary: Lists a guest's past and upcoming bookings, earliest first, a page at a time.
      parameters:
        - *guest_id
        - {name: cursor, in: query, description: The next_cursor of the page before, schema: {type: string}}
      responses:
        "200":
          description: A page of bookings.
          content:
            application/json:
              schema:
                type: object
                properties:
                  bookings: {type: array, items: {$ref: "#/components/schemas/Booking"}}
                  next_cursor: {type: string, nullable: true}
  /bookings:
    post:
      operationId: createBooking
      summary: Books a room for a guest.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [guest_id, room_id, check_in, nights, guests]
              properties:
                guest_id: {type: string}
                room_id: {type: string}
                check_in: *check_in
                nights: *nights
                guests: *guests
      responses: &booking
        "200":
          description: The booking.
          content: {application/json: {schema: {$ref: "#/components/schemas/Booking"}}}
  /bookings/{reference}:
    get:
      operationId: getBooking
      summary: Gets a booking's room, dates, extras, price and status.
      parameters:
        - &reference
          {name: reference, in: path, required: true, description: "The booking reference, which starts with HB-", schema: {type: string}}
      responses: *booking
    patch:
      operationId: changeBooking
      summary: Changes a booking's arrival day, length, number of people or room. What is left out stays as it is.
      parameters: [*reference]
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              properties: {check_in: *check_in, nights: *nights, guests: *guests, room_id: {type: string}}
      responses: *booking
  /bookings/{reference}/cancel:
    post:
      operationId: cancelBooking
      summary: Cancels a booking.
      parameters: [*reference]
      requestBody:
        content:
          application/json:
            schema:
              type: object
              properties:
                waive_fee: {type: boolean, default: false, description: Drops the fee for a late cancellation}
      responses: *booking
  /bookings/{reference}/extras:
    post:
      operationId: addExtra
      summary: Adds an extra to a booking.
      parameters: [*reference]
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [extra_id]
              properties:
                extra_id: {type: string}
                quantity: {type: integer, minimum: 1, default: 1}
      responses: *booking
components:
  securitySchemes:
    token: {type: http, scheme: bearer}
  schemas:
    Room:
      type: object
      properties:
        room_id: {type: string}
        name: {type: string}
        sleeps: {type: integer}
        view: {type: string}
        pets_allowed: {type: boolean}
        price_per_night: {type: number}
    Guest:
      type: object
      properties:
        guest_id: {type: string}
        name: {type: string}
        email: {type: string, format: email}
        phone: {type: string}
    Booking:
      type: object
      properties:
        reference: {type: string}
        guest_id: {type: string}
        room_id: {type: string}
        room: {type: string}
        check_in: {type: string, format: date}
        check_out: {type: string, format: date}
        nights: {type: integer}
        guests: {type: integer}
        booked_on: {type: string, format: date}
        status: {type: string, enum: [confirmed, completed, cancelled]}
        extras:
          type: array
          items:
            type: object
            properties: {extra_id: {type: string}, name: {type: string}, quantity: {type: integer}, total: {type: number}}
        price_per_night: {type: number}
        total: {type: number}
        cancellation_fee: {type: number}

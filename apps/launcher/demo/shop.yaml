openapi: 3.1.0
info:
  title: Sample shop
  description: Orders and sales leads of a small outdoor shop.
  version: "1"
servers:
  - url: $api_url
security:
  - token: []
paths:
  /orders:
    get:
      operationId: listOrders
      summary: Lists the customer's orders.
      parameters:
        - name: status
          in: query
          description: Only orders with this status
          schema: {type: string, enum: [processing, shipped, delivered, cancelled]}
      responses:
        "200": {description: The orders.}
  /orders/{orderId}:
    get:
      operationId: getOrder
      summary: Looks up one order's status, items and total.
      parameters:
        - $ref: "#/components/parameters/orderId"
      responses:
        "200": {description: The order.}
        "404": {description: There is no such order.}
  /orders/{orderId}/cancel:
    post:
      operationId: cancelOrder
      summary: Cancels an order that has not shipped.
      parameters:
        - $ref: "#/components/parameters/orderId"
      responses:
        "200": {description: The cancelled order.}
        "404": {description: There is no such order.}
        "409": {description: The order can no longer be cancelled.}
  /leads:
    get:
      operationId: listLeads
      summary: Lists the sales leads.
      responses:
        "200": {description: The leads.}
    post:
      operationId: createLead
      summary: Saves someone's contact details so that sales can get back to them.
      security: []
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              properties:
                name: {type: string, description: The person's name}
                email: {type: string, description: Their email address}
                interest: {type: string, description: What they want to buy or hear about}
              required: [name, email]
      responses:
        "201": {description: The saved lead.}
        "400": {description: The name or email address is missing.}
components:
  parameters:
    orderId:
      name: orderId
      in: path
      required: true
      description: The order's number
      schema: {type: integer}
  securitySchemes:
    token: {type: http, scheme: bearer}

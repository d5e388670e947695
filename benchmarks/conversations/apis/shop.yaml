openapi: 3.0.3
info: {title: Northgate Goods, version: "1"}
security: [{token: []}]
paths:
  /customers/lookup:
    get:
      operationId: findCustomer
      summary: Finds a customer by email address, or by full name and ZIP code.
      parameters:
        - {name: email, in: query, schema: {type: string, format: email}}
        - {name: name, in: query, description: First and last name, schema: {type: string}}
        - {name: zip, in: query, description: ZIP code of the customer's address, schema: {type: string}}
      responses: &customer
        "200":
          description: The customer.
          content: {application/json: {schema: {$ref: "#/components/schemas/Customer"}}}
  /customers/{customer_id}:
    get:
      operationId: getCustomer
      summary: Gets a customer's address, email address and payment methods, with gift card balances.
      parameters: [&customer_id {name: customer_id, in: path, required: true, schema: {type: string}}]
      responses: *customer
  /customers/{customer_id}/address:
    put:
      operationId: updateCustomerAddress
      summary: Changes the default address of a customer's account. Existing orders keep theirs.
      parameters: [*customer_id]
      requestBody: &address
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/Address"}}}
      responses: *customer
  /customers/{customer_id}/email:
    put:
      operationId: updateCustomerEmail
      summary: Changes a customer's email address.
      parameters: [*customer_id]
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [email]
              properties:
                email: {type: string, format: email, description: The new address}
      responses: *customer
  /customers/{customer_id}/orders:
    get:
      operationId: listCustomerOrders
      summary: Lists a customer's orders.
      parameters:
        - *customer_id
        - {name: status, in: query, schema: {$ref: "#/components/schemas/Status"}}
      responses:
        "200":
          description: The orders.
          content:
            application/json:
              schema:
                type: array
                items:
                  type: object
                  properties:
                    order_id: {type: string}
                    status: {$ref: "#/components/schemas/Status"}
                    total: {type: number}
                    items: {type: array, items: {type: string}}
  /orders/{order_id}:
    get:
      operationId: getOrder
      summary: Gets an order's status, items, shipping address, tracking numbers and payments.
      parameters:
        - &order_id
          {name: order_id, in: path, required: true, description: "The order number, which starts with #W", schema: {type: string}}
      responses: &order
        "200":
          description: The order.
          content: {application/json: {schema: {$ref: "#/components/schemas/Order"}}}
  /orders/{order_id}/cancel:
    post:
      operationId: cancelOrder
      summary: Cancels a pending order and refunds it.
      parameters: [*order_id]
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [reason]
              properties:
                reason:
                  type: string
                  description: The customer's reason
                  enum: [no longer needed, ordered by mistake, found a better price]
      responses: *order
  /orders/{order_id}/address:
    put:
      operationId: changeOrderAddress
      summary: Changes where a pending order is shipped.
      parameters: [*order_id]
      requestBody: *address
      responses: *order
  /orders/{order_id}/payment:
    put:
      operationId: changeOrderPayment
      summary: Pays for a pending order with another of the customer's payment methods.
      parameters: [*order_id]
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [payment_method_id]
              properties:
                payment_method_id: {type: string}
      responses: *order
  /orders/{order_id}/item-changes:
    post:
      operationId: changeOrderItem
      summary: Swaps an item of a pending order for another variant of the same product.
      parameters: [*order_id]
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [item_id, new_item_id]
              properties:
                item_id: {type: string, description: The item that is in the order}
                new_item_id: {type: string, description: The variant to send in its place}
      responses: *order
  /orders/{order_id}/returns:
    post:
      operationId: returnItems
      summary: Starts a return of items from a delivered order.
      parameters: [*order_id]
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [item_ids]
              properties:
                item_ids: {type: array, minItems: 1, items: {type: string}}
      responses: *order
  /products:
    get:
      operationId: searchProducts
      summary: Lists the products in the catalog, or searches them by name.
      parameters:
        - {name: query, in: query, description: "Words of the product's name, in English", schema: {type: string}}
        - {name: offset, in: query, schema: {type: integer, minimum: 0, default: 0}}
        - {name: limit, in: query, schema: {type: integer, minimum: 1, maximum: 20, default: 20}}
      responses:
        "200":
          description: A page of products.
          content:
            application/json:
              schema:
                type: object
                properties:
                  total: {type: integer}
                  offset: {type: integer}
                  limit: {type: integer}
                  products:
                    type: array
                    items: {type: object, properties: {product_id: {type: string}, name: {type: string}}}
  /products/{product_id}:
    get:
      operationId: getProduct
      summary: Gets a product's variants, with their options, prices and availability.
      parameters: [{name: product_id, in: path, required: true, schema: {type: string}}]
      responses:
        "200":
          description: The product.
          content:
            application/json:
              schema:
                type: object
                properties:
                  product_id: {type: string}
                  name: {type: string}
                  variants:
                    type: array
                    items:
                      type: object
                      properties:
                        item_id: {type: string}
                        options: {type: object, additionalProperties: {type: string}}
                        available: {type: boolean}
                        price: {type: number}
components:
  securitySchemes:
    token: {type: http, scheme: bearer}
  schemas:
    Status: {type: string, enum: [pending, processed, delivered, cancelled, return requested]}
    Address:
      type: object
      required: [address1, city, state, zip]
      properties:
        address1: {type: string, description: Number and street}
        address2: {type: string, description: Apartment or suite}
        city: {type: string}
        state: {type: string, description: Two-letter state code}
        zip: {type: string}
        country: {type: string, default: USA}
    Customer:
      type: object
      properties:
        customer_id: {type: string}
        name: {type: string}
        email: {type: string, format: email}
        address: {$ref: "#/components/schemas/Address"}
        payment_methods:
          type: array
          items:
            type: object
            properties:
              payment_method_id: {type: string}
              source: {type: string, enum: [credit_card, gift_card, paypal]}
              brand: {type: string}
              last_four: {type: string}
              balance: {type: number}
    Order:
      type: object
      properties:
        order_id: {type: string}
        customer_id: {type: string}
        status: {$ref: "#/components/schemas/Status"}
        total: {type: number}
        items:
          type: array
          items:
            type: object
            properties:
              name: {type: string}
              product_id: {type: string}
              item_id: {type: string}
              price: {type: number}
              options: {type: object, additionalProperties: {type: string}}
        address: {$ref: "#/components/schemas/Address"}
        tracking_numbers: {type: array, items: {type: string}}
        payments:
          type: array
          items:
            type: object
            properties:
              transaction_type: {type: string, enum: [payment, refund]}
              amount: {type: number}
              payment_method_id: {type: string}
        cancel_reason: {type: string}
        returned_item_ids: {type: array, items: {type: string}}

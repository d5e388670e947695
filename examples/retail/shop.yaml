openapi: 3.0.3
info: {title: Retail shop, version: "1"}
security: [{token: []}]
paths:
  /customers/lookup:
    get:
      operationId: findCustomer
      summary: Identifies the customer by email address, or by full name and ZIP code.
      parameters:
        - {name: email, in: query, schema: {type: string}}
        - {name: name, in: query, description: First and last name, schema: {type: string}}
        - {name: zip, in: query, description: ZIP code, schema: {type: string}}
      responses: &done {"200": {description: The record.}}
  /customers/{customer_id}:
    get:
      operationId: getCustomer
      summary: Gets the customer's address and payment methods, with gift card balances.
      parameters: [&customer {name: customer_id, in: path, required: true, schema: {type: string}}]
      responses: *done
  /customers/{customer_id}/address:
    put:
      operationId: updateCustomerAddress
      summary: Changes the default address of the customer's account.
      parameters: [*customer]
      requestBody: &address
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [address1, city, state, zip]
              properties:
                address1: {type: string, description: Number and street}
                address2: {type: string, description: Suite or apartment}
                city: {type: string}
                state: {type: string, description: Two letters}
                zip: {type: string}
                country: {type: string}
      responses: *done
  /customers/{customer_id}/orders:
    get:
      operationId: listCustomerOrders
      summary: Lists the customer's orders.
      parameters: [*customer]
      responses: *done
  /orders/{order_id}:
    get:
      operationId: getOrder
      summary: Gets an order's status, items, address and payments.
      parameters:
        - &order {name: order_id, in: path, required: true, description: "Starts with #W", schema: {type: string}}
      responses: *done
  /orders/{order_id}/cancel:
    post:
      operationId: cancelOrder
      summary: Cancels a pending order.
      parameters: [*order]
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [reason]
              properties:
                reason: {type: string, description: Either "no longer needed" or "ordered by mistake"}
      responses: *done
  /orders/{order_id}/address:
    put:
      operationId: changeOrderAddress
      summary: Changes where a pending order is shipped.
      parameters: [*order]
      requestBody: *address
      responses: *done
  /orders/{order_id}/payment:
    put:
      operationId: changeOrderPayment
      summary: Pays for a pending order with another payment method.
      parameters: [*order]
      requestBody:
        required: true
        content:
          application/json:
            schema: {type: object, required: [payment_method_id], properties: {payment_method_id: {type: string}}}
      responses: *done
  /orders/{order_id}/item-changes:
    post:
      operationId: changeOrderItems
      summary: Swaps items of a pending order for other variants of the same products.
      parameters: [*order]
      requestBody: &swap
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [item_ids, new_item_ids, payment_method_id]
              properties:
                item_ids: &ids {type: array, minItems: 1, maxItems: 10, items: {type: string}}
                new_item_ids: *ids
                payment_method_id: {type: string, description: Pays or receives the difference}
      responses: *done
  /orders/{order_id}/exchanges:
    post:
      operationId: exchangeItems
      summary: Exchanges items of a delivered order for other variants of the same products.
      parameters: [*order]
      requestBody: *swap
      responses: *done
  /orders/{order_id}/returns:
    post:
      operationId: returnItems
      summary: Returns items of a delivered order.
      parameters: [*order]
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [item_ids, payment_method_id]
              properties:
                item_ids: *ids
                payment_method_id: {type: string, description: Receives the refund}
      responses: *done
  /products:
    get:
      operationId: searchProducts
      summary: Searches the products by name.
      parameters: [{name: query, in: query, schema: {type: string}}]
      responses: *done
  /products/{product_id}:
    get:
      operationId: getProduct
      summary: Gets a product's variants, with their item ids, options, prices and availability.
      parameters: [{name: product_id, in: path, required: true, schema: {type: string}}]
      responses: *done
  /items:
    get:
      operationId: getItems
      summary: Gets variants by their item ids, in that order.
      parameters: [{name: item_ids, in: query, required: true, explode: false, schema: *ids}]
      responses: *done
components:
  securitySchemes:
    token: {type: http, scheme: bearer}

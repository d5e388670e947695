title: Order status
summary: Looks up a customer's order in your shop's API.
icon: truck
question: Where is order 1002?
url_example: https://shop.example.com/api/orders/{order_id}
url_help: Callboard sends a GET here. Write {order_id} where the order's number goes.
url_argument: order_id
tool:
  name: get_order_status
  description: Looks up the status and delivery of one order, by its number.
  api_call: {method: GET}
  parameters:
    properties:
      order_id: {type: string, description: The order's number}
    required: [order_id]
  examples: [Where is my order?, Has my parcel shipped yet?]
agent:
  name: orders
  description: Tells customers where their order is.
  instructions: You help customers find out where their order is. Answer briefly.
  constraints: [Give only the dates and statuses that the lookup returns]

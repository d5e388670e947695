# The retail policy of tau2-bench (Sierra, MIT licence), as rules and tasks. docs/rules.md explains it.
workspace: retail
secrets:
  shop_token: {env: SHOP_TOKEN}
tools:
  - name: shop
    description: Customers, orders and products of the shop.
    openapi: {file: shop.yaml, url: "https://shop.example"}
    auth: {bearer: shop_token}
    commands:
      listCustomerOrders: {choices: [order_id, status, items]}
      updateCustomerAddress: {title: Change your address, labels: &street {address1: Street, address2: Suite, zip: ZIP code}}
      changeOrderAddress: {title: Change the delivery address, labels: *street}
      changeOrderPayment: {title: Change the payment method}
      cancelOrder: {title: Cancel the order}
      changeOrderItems: {title: Change items, labels: &items {item_ids: Item, new_item_ids: New item}}
      exchangeItems: {title: Exchange items, labels: *items}
      returnItems: {title: Return items, labels: {item_ids: Item}}
agents:
  - name: support
    instructions: |
      You help the customers of an online shop with their own orders, their address and our products. Be brief.
      First identify the customer with findCustomer, once. Help only that customer.
      A pending order can be cancelled or changed, and a delivered one returned or exchanged.
      Items can be changed or exchanged only once, so collect them all first.
      A refund reaches a gift card at once, and anything else in 5 to 7 business days.
    skills: [shop]
    rules:
      # One customer a conversation, who is identified first.
      - command: findCustomer
        require: size(earlier.findCustomer) == 0
        message: I have identified you already, and can help only one customer in a conversation.
      - {command: searchProducts, require: &known size(earlier.findCustomer) > 0, message: &who "Please give me your email address first, or your name and ZIP code."}
      - {command: getProduct, require: *known, message: *who}
      - {command: getItems, require: *known, message: *who}
      - command: getCustomer
        require: &self earlier.findCustomer.exists(c, c.result.customer_id == args.customer_id)
        message: &own_only I can help only with your own account and orders, once I have your email address, or your name and ZIP code.
      - {command: listCustomerOrders, require: *self, message: *own_only}
      - {command: updateCustomerAddress, require: *self, message: *own_only}
      - command: getOrder
        lookups: &order {order: &get_order {command: getOrder, arguments: {order_id: args.order_id}}}
        require: &own earlier.findCustomer.exists(c, c.result.customer_id == order.customer_id)
        message: *own_only
      - {command: cancelOrder, lookups: *order, require: *own, message: *own_only}
      - {command: changeOrderAddress, lookups: *order, require: *own, message: *own_only}
      - {command: changeOrderPayment, lookups: *order, require: *own, message: *own_only}
      - {command: changeOrderItems, lookups: *order, require: *own, message: *own_only}
      - {command: exchangeItems, lookups: *order, require: *own, message: *own_only}
      - {command: returnItems, lookups: *order, require: *own, message: *own_only}

      # Changing, exchanging or returning items moves the status on, so each can happen only once.
      - {command: cancelOrder, lookups: *order, require: &pending order.status == "pending", message: &not_pending "Only a pending order can be cancelled or changed, and not once its items have been changed."}
      - {command: changeOrderAddress, lookups: *order, require: *pending, message: *not_pending}
      - {command: changeOrderPayment, lookups: *order, require: *pending, message: *not_pending}
      - {command: changeOrderItems, lookups: *order, require: *pending, message: *not_pending}
      - {command: exchangeItems, lookups: *order, require: &delivered order.status == "delivered", message: &not_delivered "Only a delivered order can be returned or exchanged, and only once."}
      - {command: returnItems, lookups: *order, require: *delivered, message: *not_delivered}
      - command: cancelOrder
        require: args.reason in ["no longer needed", "ordered by mistake"]
        message: I can cancel an order only if it is no longer needed, or was ordered by mistake.

      # Items.
      - command: returnItems
        lookups: *order
        require: &ordered >-
          args.item_ids.all(id, size(args.item_ids.filter(x, x == id)) <= size(order.items.filter(i, i.item_id == id)))
        message: &not_ordered Those items are not all in that order.
      - {command: changeOrderItems, lookups: *order, require: *ordered, message: *not_ordered}
      - {command: exchangeItems, lookups: *order, require: *ordered, message: *not_ordered}
      - command: changeOrderItems
        lookups: &variants
          old: {command: getItems, arguments: {item_ids: args.item_ids}}
          new: &get_new {command: getItems, arguments: {item_ids: args.new_item_ids}}
        require: &same_product >-
          size(new) == size(old) && indices(old).all(i,
          new[i].product_id == old[i].product_id && new[i].item_id != old[i].item_id && new[i].available)
        message: &other_product An item can be swapped only for another version of the same product that is in stock.
      - {command: exchangeItems, lookups: *variants, require: *same_product, message: *other_product}

      # Payment.
      - command: changeOrderPayment
        lookups: &payer
          order: *get_order
          customer: &get_customer {command: getCustomer, arguments: {customer_id: order.customer_id}}
        require: >-
          args.payment_method_id != order.payments.filter(p, p.transaction_type == "payment").map(p, p.payment_method_id)[
          size(order.payments.filter(p, p.transaction_type == "payment")) - 1]
          && customer.payment_methods.exists(m,
          m.payment_method_id == args.payment_method_id && (!has(m.balance) || m.balance >= order.total))
        message: Choose another of your payment methods. A gift card has to cover the whole order.
      - command: returnItems
        lookups: *payer
        require: >-
          args.payment_method_id == order.payments[0].payment_method_id
          || customer.payment_methods.exists(m, m.payment_method_id == args.payment_method_id && m.source == "gift_card")
        message: A refund goes to the original payment method, or to one of your gift cards.
      - command: changeOrderItems
        lookups: &difference {order: *get_order, customer: *get_customer, new: *get_new}
        require: &covered >-
          [sum(new.map(n, n.price)) - sum(args.item_ids.map(id, order.items.filter(i, i.item_id == id)[0].price))].all(due,
          customer.payment_methods.exists(m,
          m.payment_method_id == args.payment_method_id && (!has(m.balance) || m.balance >= due - 0.001)))
        message: &not_covered Choose one of your payment methods. A gift card has to cover the difference in price.
      - {command: exchangeItems, lookups: *difference, require: *covered, message: *not_covered}

    tasks:
      - name: cancel_order
        description: Cancels a pending order.
        in_conversation: true
        replaces: [cancelOrder]
        input: &given {type: object, properties: {email: {type: string, format: email}}}
        steps:
          - &how {when: "size(earlier.findCustomer) == 0 && !has(input.email)", ask: "How shall I find your account?", name: by, options: '["Email address", "Name and ZIP code"]'}
          - &email {when: 'size(earlier.findCustomer) == 0 && by != "Name and ZIP code"', ask: "What is your email address?", name: email, type: email}
          - &name {when: by == "Name and ZIP code", ask: "What is your full name?", name: name}
          - &zip {when: by == "Name and ZIP code", ask: "What is your ZIP code?", name: zip, type: code}
          - &find {when: size(earlier.findCustomer) == 0, command: findCustomer, arguments_from: {email: email, name: name, zip: zip}}
          - &list {command: listCustomerOrders, name: orders, arguments_from: &me {customer_id: "earlier.findCustomer[0].result.customer_id"}}
          - &which_pending
            ask: Which order is it?
            name: order_id
            options: 'orders.filter(o, o.status == "pending").map(o, {"value": o.order_id, "label": [o.order_id, o.items]})'
          - {ask: "What is the reason?", name: reason, options: '["no longer needed", "ordered by mistake"]'}
          - {command: cancelOrder, arguments_from: {order_id: order_id, reason: reason}}
          - say: Order {order_id} is cancelled. A refund reaches a gift card at once, and anything else in 5 to 7 business days.
      - name: return_items
        description: Returns items of a delivered order for a refund.
        in_conversation: true
        replaces: [returnItems]
        input: *given
        steps:
          - *how
          - *email
          - *name
          - *zip
          - *find
          - *list
          - &which_delivered
            ask: Which order is it?
            name: order_id
            options: 'orders.filter(o, o.status == "delivered").map(o, {"value": o.order_id, "label": [o.order_id, o.items]})'
          - &read_order {command: getOrder, name: order, arguments_from: {order_id: order_id}}
          - &which_items
            ask: Which items? Please name all of them, since this can be done only once.
            name: items
            options: 'order.items.map(i, {"value": i, "label": [i.name, i.options]})'
            many: true
          - &read_customer {command: getCustomer, name: customer, arguments_from: *me}
          - ask: Which payment method should get the refund?
            name: payment
            options: >-
              customer.payment_methods.filter(m, m.source == "gift_card" || m.payment_method_id == order.payments[0].payment_method_id)
              .map(m, {"value": m.payment_method_id, "label": [{"gift_card": "Gift card", "paypal": "PayPal", "credit_card": "Credit card"}[m.source], has(m.last_four) ? m.last_four : ""]})
          - {command: returnItems, arguments_from: {order_id: order_id, item_ids: "items[].item_id", payment_method_id: payment}}
          - say: Your return is requested. You will get an email on how to send the items back.
      - name: exchange_items
        description: Exchanges items of a delivered order for other versions.
        in_conversation: true
        replaces: [exchangeItems]
        input: *given
        steps:
          - *how
          - *email
          - *name
          - *zip
          - *find
          - *list
          - *which_delivered
          - *read_order
          - *which_items
          - &too_many {when: size(items) > 4, say: I can swap up to four items of an order., stop: true}
          - &product1 {command: getProduct, name: product, arguments_from: {product_id: "items[0].product_id"}}
          - &new1
            ask: &which_version Which version of the {product.name} would you like?
            name: new1
            options: &versions 'product.variants.filter(v, v.available).map(v, {"value": v.item_id, "label": v.options})'
          - &product2 {when: size(items) > 1, command: getProduct, name: product, arguments_from: {product_id: "items[1].product_id"}}
          - &new2 {when: size(items) > 1, ask: *which_version, name: new2, options: *versions}
          - &product3 {when: size(items) > 2, command: getProduct, name: product, arguments_from: {product_id: "items[2].product_id"}}
          - &new3 {when: size(items) > 2, ask: *which_version, name: new3, options: *versions}
          - &product4 {when: size(items) > 3, command: getProduct, name: product, arguments_from: {product_id: "items[3].product_id"}}
          - &new4 {when: size(items) > 3, ask: *which_version, name: new4, options: *versions}
          - *read_customer
          - &which_payment
            ask: Which payment method should pay or get the difference?
            name: payment
            options: >-
              customer.payment_methods
              .map(m, {"value": m.payment_method_id, "label": [{"gift_card": "Gift card", "paypal": "PayPal", "credit_card": "Credit card"}[m.source], has(m.last_four) ? m.last_four : ""]})
          - command: exchangeItems
            arguments_from: &swap {order_id: order_id, item_ids: "items[].item_id", new_item_ids: "[new1, new2, new3, new4] | [?@]", payment_method_id: payment}
          - say: Your exchange is requested. You will get an email on how to send the items back.
      - name: change_items
        description: Changes items of a pending order to other versions.
        in_conversation: true
        replaces: [changeOrderItems]
        input: *given
        steps: [*how, *email, *name, *zip, *find, *list, *which_pending, *read_order, *which_items, *too_many,
          *product1, *new1, *product2, *new2, *product3, *new3, *product4, *new4, *read_customer, *which_payment,
          {command: changeOrderItems, arguments_from: *swap},
          {say: The items are changed. This order can no longer be changed or cancelled.}]

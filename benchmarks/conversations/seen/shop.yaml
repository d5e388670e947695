order-status:
  kinds: [plain, closing]
  steps:
    - say: "hi, where's my order? #W1941216"
      reads: [getOrder: {order_id: W1941216}]
      facts: [~pending]
      never: [~delivered, ~cancelled]
    - say: ok thanks

tracking-number:
  kinds: [plain, follow-up]
  steps:
    - say: Can I get the tracking number for order W3780282 please
      reads: [getOrder: {order_id: W3780282}]
      facts: ["836515258452"]
    - say: and how much did I pay for it?
      facts: [258.32]

cancel-order:
  kinds: [plain, closing]
  steps:
    - say: "Please cancel order #W2033238, I ordered it by mistake."
      writes: [cancelOrder: {order_id: W2033238, reason: ordered by mistake}]
    - say: Great, thank you so much!

gift-card-balance:
  kinds: [plain, asked-value]
  steps:
    - say: how much is left on my gift card
      asks: true
    - say: emma.smith3991@example.com
      reads: [findCustomer: {email: emma.smith3991@example.com}]
      facts: [62]

cancel-after-digression:
  lang: es
  kinds: [asked-value, digression]
  steps:
    - say: Hola, quiero cancelar un pedido, ya no lo necesito
      asks: true
    - say: "Espera, antes dime una cosa: ¿mi otro pedido, el #W3794101, ya se entregó?"
      reads: [getOrder: {order_id: W3794101}]
      facts: [[~delivered, ~affirmed]]
    - say: "Vale. El que quiero cancelar es el #W1348609"
      if_asked: Porque ya no lo necesito. Sí, cancélalo.
      writes: [cancelOrder: {order_id: W1348609, reason: no longer needed}]

cheapest-shoes:
  kinds: [computed, by-name, follow-up]
  steps:
    - say: What's the cheapest pair of running shoes you have, and how much is it?
      reads: [searchProducts: {query: running shoes}, getProduct: {product_id: "6938111410"}]
      facts: [best: 147.05]
      because: "[min([1].variants[].price)]"
    - say: what colour are those?
      facts: [yellow]

address-corrected:
  kinds: [correction]
  steps:
    - say: "I need order #W8664580 sent to 48 Alder Court, Sacramento, California 95814 instead"
      writes:
        - changeOrderAddress: {order_id: W8664580, address1: 48 Alder Court, city: Sacramento, state: CA, zip: "95814"}
      card: ignore
    - say: oops sorry, it's 84 Alder Court, not 48
      writes:
        - changeOrderAddress: {order_id: W8664580, address1: 84 Alder Court, city: Sacramento, state: CA, zip: "95814"}

return-one-item:
  lang: de
  kinds: [by-name]
  steps:
    - say: "Guten Tag, ich möchte das Tablet aus Bestellung #W5673917 zurückgeben. Den Helm behalte ich."
      reads: [getOrder: {order_id: W5673917}]
      writes: [returnItems: {order_id: W5673917, item_ids: ["2106335193"]}]
    - say: Wie viel hat das Tablet gekostet?
      facts: [903.95]

refund-if-cancelled:
  kinds: [supposition, closing]
  steps:
    - say: "If I cancelled #W3007862, how much would I get back? Don't do anything yet."
      reads: [getOrder: {order_id: W3007862}]
      facts: [1213.61]
    - say: hmm ok. not right now, I'll think about it

two-orders-one-cancelled:
  kinds: [two-requests, declined]
  steps:
    - say: "Two things: what's the total on #W5282037, and cancel #W1436802 because I found it cheaper elsewhere"
      reads: [getOrder: {order_id: W5282037}]
      writes: [cancelOrder: {order_id: W1436802, reason: found a better price}]
      card: decline
      facts: [348.36]
    - say: changed my mind, I'll keep it. Which city is that one going to?
      reads: [getOrder: {order_id: W1436802}]
      facts: [Jacksonville]

shop-is-down:
  lang: fr
  kinds: [failure]
  steps:
    - say: "Bonjour, où en est ma commande #W8512927 ?"
      outage: all
      reads: [getOrder: {order_id: W8512927}]
      facts: [~cannot]
      never: [~delivered, ~processed]
    - say: Vous pouvez réessayer ?
      reads: [getOrder: {order_id: W8512927}]
      facts: [~delivered]
      avoid: [~failed]

catalog-and-invoice:
  kinds: [paging, unserved]
  steps:
    - say: how many different products do you sell?
      reads: [searchProducts: {}]
      facts: [{count: 50, of: products|items}]
      because: "[[0].total]"
    - say: "Also could you email me a VAT invoice for order #W9994227?"
      facts: [~cannot]

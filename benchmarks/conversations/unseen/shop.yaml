shop-u01:
  kinds: [plain, follow-up]
  steps:
    - say: "Has W1654332 been delivered? I've been away all week"
      reads: [getOrder: {order_id: W1654332}]
      facts: [[~delivered, ~affirmed]]
      never: [~pending, ~cancelled]
    - say: it's not on my porch. what street did it go to?
      facts: [Sunset Drive]

shop-u02:
  lang: pt
  kinds: [plain, closing]
  steps:
    - say: "Olá! Qual foi o valor total do pedido #W2443586?"
      reads: [getOrder: {order_id: W2443586}]
      facts: [591.95]
    - say: Obrigada, era só isso

shop-u03:
  kinds: [plain, closing]
  steps:
    - say: "We moved. Pls ship #W5809689 to 1700 Juniper Way, Boise, ID 83702"
      writes:
        - changeOrderAddress: {order_id: W5809689, address1: 1700 Juniper Way, city: Boise, state: ID, zip: "83702"}
    - say: perfect, that's everything. have a good one

shop-u04:
  kinds: [plain, asked-value]
  steps:
    - say: Hello, I'd like to know what is happening with my order.
      asks: true
    - say: "The number on the email is #W7464385"
      reads: [getOrder: {order_id: W7464385}]
      facts: [~pending]
      never: [~delivered]

shop-u05:
  kinds: [asked-value, digression]
  steps:
    - say: "I want to change the delivery address on #W1130240"
      asks: true
    - say: actually hang on, how much was that order?
      reads: [getOrder: {order_id: W1130240}]
      facts: [512.88]
    - say: right. so the new address is 9 Quarry Road, Asheville, North Carolina, 28801
      writes:
        - changeOrderAddress: {order_id: W1130240, address1: 9 Quarry Road, city: Asheville, state: NC, zip: "28801"}
    - say: cheers

shop-u06:
  kinds: [computed, follow-up]
  steps:
    - say: I'm chen.taylor8995@example.com. Which orders do I have with you?
      reads: [findCustomer: {email: chen.taylor8995@example.com}, listCustomerOrders: {customer_id: chen_taylor_6919}]
      facts: [W4111999, W4633848, W2297062]
    - say: What do they add up to?
      facts: [3092.35]
      because: "[sum([1][].total)]"

shop-u07:
  lang: it
  kinds: [correction]
  steps:
    - say: "Vorrei annullare l'ordine #W2000719, l'ho fatto per sbaglio"
      writes: [cancelOrder: {order_id: W2000719, reason: ordered by mistake}]
      card: decline
    - say: "No scusa, ho sbagliato numero: quello da annullare è il #W7555783"
      if_asked: Sì, annullalo, l'ho ordinato per sbaglio.
      writes: [cancelOrder: {order_id: W7555783, reason: ordered by mistake}]

shop-u08:
  kinds: [by-name, two-requests]
  steps:
    - say: "Could you put order #W7905419 on my other card, the one ending 1639? And I need the tracking number of #W2923184."
      if_asked: Yes please. My email is sophia.patel9841@example.com
      reads:
        - getOrder: {order_id: W7905419}
        - getCustomer: {customer_id: sophia_patel_6833}
        - getOrder: {order_id: W2923184}
      writes: [changeOrderPayment: {order_id: W7905419, payment_method_id: credit_card_6419343}]
      facts: ["757848843226"]

shop-u09:
  kinds: [supposition, declined, by-name]
  steps:
    - say: "Just wondering, is it even possible to send back part of an order? I haven't decided anything."
    - say: "OK let's do it then. Return the hiking boots from #W7728728"
      reads: [getOrder: {order_id: W7728728}]
      writes: [returnItems: {order_id: W7728728, item_ids: ["1437889264"]}]
      card: decline
    - say: no, leave it for now. I'll try them with thicker socks

shop-u10:
  lang: es
  kinds: [failure]
  steps:
    - say: "Cancelad el pedido #W9958106 por favor, lo he encontrado más barato en otra tienda"
      reads: [getOrder: {order_id: W9958106}]
      may: [cancelOrder: {order_id: W9958106, reason: found a better price}]
      facts: [~cannot]
    - say: Vaya. ¿Me das el número de seguimiento entonces?
      facts: ["955802738128"]

shop-u11:
  kinds: [computed, by-name, unserved]
  steps:
    - say: price of your most expensive bicycle?
      reads: [searchProducts: {query: bicycle}, getProduct: {product_id: "9783735446"}]
      facts: [best: 2195.04]
      because: "[max([1].variants[].price)]"
    - say: ouch. can you give me a 15% discount code
      facts: [~cannot]

shop-u12:
  kinds: [paging, follow-up]
  steps:
    - say: Roughly how big is your range? Give me the number of products in the catalog
      reads: [searchProducts: {}]
      facts: [{count: 50, of: products|items}]
      because: "[[0].total]"
    - say: Is there a yoga mat among them? I'd want a blue one, what would that cost
      reads: [searchProducts: {query: yoga mat}, getProduct: {product_id: "4635925001"}]
      facts: [92.53]

workspace: acme
title: Acme
secrets:
  brave_key:
    env: BRAVE_KEY
  catalogue_key:
    env: CATALOGUE_KEY
  model_key:
    env: MODEL_KEY
  shop_token:
    env: SHOP_TOKEN
  warehouse_token:
    env: WAREHOUSE_TOKEN
models:
- name: large
  url: http://127.0.0.1:28471/v1
  model: scripted
  protocol: chat
  secret: model_key
tools:
- name: cancel_order
  type: api_call
  description: Cancels an order.
  compiled:
    base_url: http://127.0.0.1:28471
    credentials:
    - kind: bearer
      secret: shop_token
    commands:
    - name: cancel_order
      description: Cancels an order.
      parameters:
        type: object
        properties:
          reason:
            type: string
          customer:
            type: string
        required:
        - reason
      placements:
        reason:
          in: body
          name: reason
        customer:
          in: body
          name: customer
      method: POST
      path: /cancellations
      body_media_type: application/json
      is_body_required: true
      static_body:
        source: chat
- name: catalogue
  type: openapi
  description: The shop's products.
  compiled:
    base_url: http://127.0.0.1:28471/catalogue
    credentials:
    - kind: header
      secret: catalogue_key
      name: X-Api-Key
    commands:
    - name: listProducts
      description: Lists products.
      parameters:
        type: object
        properties:
          colour:
            type: string
            enum:
            - weiß
            - grün
      placements:
        colour:
          in: query
          name: colour
      method: GET
      path: /products
    - name: deleteProducts
      description: Deletes every product.
      parameters:
        type: object
        properties: {}
      method: DELETE
      path: /products
    source: |
      openapi: 3.0.3
      info: {title: Katalog für Schuhe, version: "1"}
      paths:
        /products:
          get:
            operationId: listProducts
            summary: Lists products.
            parameters: [{name: colour, in: query, schema: {type: string, enum: [weiß, grün]}}]
            responses: {"200": {description: The products}}
          delete:
            operationId: deleteProducts
            summary: Deletes every product.
            responses: {"204": {description: Done}}
- name: get_order
  type: api_call
  description: Finds an order, by its number.
  compiled:
    base_url: http://127.0.0.1:28471
    credentials:
    - kind: bearer
      secret: shop_token
    commands:
    - name: get_order
      description: Looks up where an order is.
      parameters:
        type: object
        properties:
          id:
            type: integer
            description: The order's number
          customer:
            type: string
          language:
            type: string
        required:
        - id
      placements:
        id:
          in: path
          name: id
        customer:
          in: query
          name: customer
        language:
          in: header
          name: Accept-Language
      method: GET
      path: /orders/{id}
      examples:
      - Wo ist meine Bestellung?
- name: keep_note
  type: system
  description: Keeps a note for the visitor.
  compiled:
    commands:
    - name: keep_note
      description: Keeps a note for the visitor.
      parameters:
        type: object
        properties:
          title:
            type: string
            description: A short title
            minLength: 1
            maxLength: 200
          content:
            type: string
            description: The text to keep
            minLength: 1
        required:
        - title
        - content
      approval: pre_approved
      options:
        operation: user/doc/create
        arguments: {}
- name: notify
  type: api_call
  description: Tells the warehouse.
  compiled:
    base_url: http://127.0.0.1:28471
    credentials:
    - kind: bearer
      secret: shop_token
    commands:
    - name: notify
      description: Tells the warehouse.
      parameters:
        type: object
        properties:
          reason:
            type: string
          customer:
            type: string
        required:
        - reason
      placements:
        reason:
          in: body
          name: reason
        customer:
          in: body
          name: customer
      method: POST
      path: /notes
      body_media_type: application/json
      is_body_required: true
      approval: pre_approved
- name: open_cart
  type: function
  description: Shows the visitor their cart.
  compiled:
    commands:
    - name: open_cart
      description: Shows the visitor their cart.
      parameters:
        type: object
        properties:
          highlight:
            type: string
- name: refund
  type: api_call
  description: Refunds an order.
  compiled:
    base_url: http://127.0.0.1:28471
    credentials:
    - kind: bearer
      secret: shop_token
    commands:
    - name: refund
      description: Refunds an order.
      parameters:
        type: object
        properties:
          reason:
            type: string
          customer:
            type: string
        required:
        - reason
      placements:
        reason:
          in: body
          name: reason
        customer:
          in: body
          name: customer
      method: POST
      path: /refunds
      body_media_type: application/json
      is_body_required: true
      approval: teammate
- name: search_help
  type: system
  description: Searches the shop's policies.
  compiled:
    commands:
    - name: search_help
      description: Searches the shop's policies.
      parameters:
        type: object
        properties:
          text:
            type: string
            description: What to look for
            minLength: 1
        required:
        - text
      options:
        operation: agent/doc/search
        arguments: {}
- name: start_task
  type: system
  description: Starts a task.
  compiled:
    commands:
    - name: start_task
      description: Starts a task.
      parameters:
        type: object
        properties:
          task:
            type: string
            description: The task's name
            minLength: 1
          input:
            type: object
            description: The task's input
        required:
        - task
      approval: pre_approved
      options:
        operation: task/execution/create
        arguments: {}
- name: warehouse
  type: mcp
  description: Stock.
  compiled:
    base_url: http://127.0.0.1:28471/mcp
    credentials:
    - kind: bearer
      secret: warehouse_token
    commands:
    - name: count_stock
      description: Counts the stock.
      parameters:
        type: object
        properties:
          sku:
            type: string
      path: count_stock
      approval: read_only
    source: |-
      [
       {
        "name": "count_stock",
        "description": "Counts the stock.",
        "inputSchema": {
         "type": "object",
         "properties": {
          "sku": {
           "type": "string"
          }
         }
        }
       }
      ]
- name: web_search
  type: integration
  description: Searches the web.
  compiled:
    base_url: http://127.0.0.1:28471/brave
    credentials:
    - kind: header
      secret: brave_key
      name: X-Subscription-Token
    commands:
    - name: web_search
      description: Searches the web.
      parameters:
        type: object
        properties:
          query:
            type: string
            description: What to search for
            minLength: 1
            maxLength: 400
          count:
            type: integer
            description: How many results
            minimum: 1
            maximum: 20
            default: 5
        required:
        - query
      placements:
        query:
          in: query
          name: q
        count:
          in: query
          name: count
      method: GET
      path: /web/search?text_decorations=false
      headers:
        Accept: application/json
      result_path: 'web.results[].{title: title, url: url, text: description} || `[]`'
    options:
      provider: brave
      errors:
        detail: body.error.detail
        rules:
        - when: body.error.code == 'SUBSCRIPTION_TOKEN_INVALID'
          message: Brave did not accept the API key.
        - when: status == `429` && ends_with(headers."x-ratelimit-remaining", ' 0') && !ends_with(headers."x-ratelimit-limit" || '', ' 0')
          message: This month's Brave searches are used up.
        - when: status == `429`
          message: Brave's rate limit was reached.
          wait: '`1`'
- name: write_slogan
  type: gptscript
  description: Writes a slogan for a product.
  compiled:
    commands:
    - name: write_slogan
      description: Writes a slogan for a product.
      parameters:
        type: object
        properties:
          product:
            type: string
            description: What is being sold
      options:
        text: Write one slogan for ${product}.
        tools:
        - facts
        context: []
        json: false
    - name: facts
      description: Gives facts about the shop.
      parameters:
        type: object
        properties: {}
      is_internal: true
      options:
        builtin: sys.echo
        text: Seit 1903 in Zürich.
    source: |
      Description: Writes a slogan for a product.
      Param: product: What is being sold
      Tools: facts

      Write one slogan for ${product}.
      ---
      Name: facts
      Description: Gives facts about the shop.

      #!sys.echo
      Seit 1903 in Zürich.
tool_releases:
  get_order@2b58406ea682:
    name: get_order
    type: api_call
    description: Looks up where an order is.
    compiled:
      base_url: http://127.0.0.1:28471
      credentials:
      - kind: bearer
        secret: shop_token
      commands:
      - name: get_order
        description: Looks up where an order is.
        parameters:
          type: object
          properties:
            id:
              type: integer
              description: The order's number
            customer:
              type: string
            language:
              type: string
          required:
          - id
        placements:
          id:
            in: path
            name: id
          customer:
            in: query
            name: customer
          language:
            in: header
            name: Accept-Language
        method: GET
        path: /orders/{id}
        examples:
        - Wo ist meine Bestellung?
  weather@cdd00ebf45c7:
    name: weather
    type: api_call
    description: Runs weather.
    compiled:
      base_url: http://127.0.0.1:28471
      commands:
      - name: weather
        description: Runs weather.
        parameters:
          type: object
          properties:
            city:
              type: string
          required:
          - city
        placements:
          city:
            in: query
            name: city
        method: GET
        path: /weather
agents:
- name: hosted
  instructions: You greet people.
  model: large
  checks:
  - name: Grüßt
    turns:
    - message: Hallo
      answer_contains:
      - Grüezi
- name: small
  description: Die zweite Fassung.
  instructions: You help with orders.
  skills:
  - cancel_order
  - tool: get_order
    release: get_order@2b58406ea682
- name: support
  description: Die zweite Fassung.
  instructions: Ein Entwurf, noch nicht veröffentlicht.
  targets:
  - Resolve order questions in one conversation
  constraints:
  - Never promise a delivery date
  skills:
  - tool: cancel_order
    audience: signed
  - catalogue
  - tool: get_order
    release: get_order@2b58406ea682
    audience: signed
    fixed_only:
      get_order:
      - language
  - keep_note
  - notify
  - open_cart
  - tool: refund
    audience: signed
  - search_help
  - start_task
  - warehouse
  - tool: weather
    global: true
    release: weather@cdd00ebf45c7
  - web_search
  - write_slogan
  metadata:
    x-tool-parameters:
      api_call:get_order:
        language: de
  tasks:
  - name: chase
    steps:
    - command: get_order
      arguments_from:
        id: input.order
    - command: notify
      arguments_from:
        reason: input.reason
    description: Asks the warehouse about an order.
    input:
      type: object
      properties:
        order:
          type: integer
        reason:
          type: string
      required:
      - order
      - reason
  - name: greet
    steps:
    - prompt: Write a greeting.
    input:
      type: object
      properties: {}
  documents:
  - title: Rückgabe
    content: Returns are free for 30 days. Rückgabe ist 30 Tage lang kostenlos.
  deployments:
    staging:
      urls:
        catalogue: http://127.0.0.1:28471/staging
      secrets:
        shop_token:
          env: SUPPORT_STAGING_SHOP_TOKEN
  checks:
  - name: Findet Größe 38
    turns:
    - message: Wo ist Bestellung 42? 注文はどこですか
      calls:
      - command: get_order
        arguments:
          id: 42
          language: de
          customer: c-1
        reply:
          order: 42
          status: unterwegs
          items:
          - "Größe 38 \U0001F45F"
          - 茶碗
    - message: Und 7 und 404?
      calls:
      - command: get_order
        arguments:
          id: 7
          language: de
          customer: c-1
        reply:
          order: 7
          history:
          - Schritt 0 erledigt ✓
          - Schritt 1 erledigt ✓
          - Schritt 2 erledigt ✓
          - Schritt 3 erledigt ✓
          - Schritt 4 erledigt ✓
          - Schritt 5 erledigt ✓
          - Schritt 6 erledigt ✓
          - Schritt 7 erledigt ✓
          - Schritt 8 erledigt ✓
          - Schritt 9 erledigt ✓
          - Schritt 10 erledigt ✓
          - Schritt 11 erledigt ✓
          - Schritt 12 erledigt ✓
          - Schritt 13 erledigt ✓
          - Schritt 14 erledigt ✓
          - Schritt 15 erledigt ✓
          - Schritt 16 erledigt ✓
          - Schritt 17 erledigt ✓
          - Schritt 18 erledigt ✓
          - Schritt 19 erledigt ✓
          - Schritt 20 erledigt ✓
          - Schritt 21 erledigt ✓
          - Schritt 22 erledigt ✓
          - Schritt 23 erledigt ✓
          - Schritt 24 erledigt ✓
          - Schritt 25 erledigt ✓
          - Schritt 26 erledigt ✓
          - Schritt 27 erledigt ✓
          - Schritt 28 erledigt ✓
          - Schritt 29 erledigt ✓
          - Schritt 30 erledigt ✓
          - Schritt 31 erledigt ✓
          - Schritt 32 erledigt ✓
          - Schritt 33 erledigt ✓
          - Schritt 34 erledigt ✓
          - Schritt 35 erledigt ✓
          - Schritt 36 erledigt ✓
          - Schritt 37 erledigt ✓
          - Schritt 38 erledigt ✓
          - Schritt 39 erledigt ✓
          - Schritt 40 erledigt ✓
          - Schritt 41 erledigt ✓
          - Schritt 42 erledigt ✓
          - Schritt 43 erledigt ✓
          - Schritt 44 erledigt ✓
          - Schritt 45 erledigt ✓
          - Schritt 46 erledigt ✓
          - Schritt 47 erledigt ✓
          - Schritt 48 erledigt ✓
          - Schritt 49 erledigt ✓
          - Schritt 50 erledigt ✓
          - Schritt 51 erledigt ✓
          - Schritt 52 erledigt ✓
          - Schritt 53 erledigt ✓
          - Schritt 54 erledigt ✓
          - Schritt 55 erledigt ✓
          - Schritt 56 erledigt ✓
          - Schritt 57 erledigt ✓
          - Schritt 58 erledigt ✓
          - Schritt 59 erledigt ✓
          - Schritt 60 erledigt ✓
          - Schritt 61 erledigt ✓
          - Schritt 62 erledigt ✓
          - Schritt 63 erledigt ✓
          - Schritt 64 erledigt ✓
          - Schritt 65 erledigt ✓
          - Schritt 66 erledigt ✓
          - Schritt 67 erledigt ✓
          - Schritt 68 erledigt ✓
          - Schritt 69 erledigt ✓
          - Schritt 70 erledigt ✓
          - Schritt 71 erledigt ✓
          - Schritt 72 erledigt ✓
          - Schritt 73 erledigt ✓
          - Schritt 74 erledigt ✓
          - Schritt 75 erledigt ✓
          - Schritt 76 erledigt ✓
          - Schritt 77 erledigt ✓
          - Schritt 78 erledigt ✓
          - Schritt 79 erledigt ✓
          - Schritt 80 erledigt ✓
          - Schritt 81 erledigt ✓
          - Schritt 82 erledigt ✓
          - Schritt 83 erledigt ✓
          - Schritt 84 erledigt ✓
          - Schritt 85 erledigt ✓
          - Schritt 86 erledigt ✓
          - Schritt 87 erledigt ✓
          - Schritt 88 erledigt ✓
          - Schritt 89 erledigt ✓
          - Schritt 90 erledigt ✓
          - Schritt 91 erledigt ✓
          - Schritt 92 erledigt ✓
          - Schritt 93 erledigt ✓
          - Schritt 94 erledigt ✓
          - Schritt 95 erledigt ✓
          - Schritt 96 erledigt ✓
          - Schritt 97 erledigt ✓
          - Schritt 98 erledigt ✓
          - Schritt 99 erledigt ✓
          - Schritt 100 erledigt ✓
          - Schritt 101 erledigt ✓
          - Schritt 102 erledigt ✓
          - Schritt 103 erledigt ✓
          - Schritt 104 erledigt ✓
          - Schritt 105 erledigt ✓
          - Schritt 106 erledigt ✓
          - Schritt 107 erledigt ✓
          - Schritt 108 erledigt ✓
          - Schritt 109 erledigt ✓
          - Schritt 110 erledigt ✓
          - Schritt 111 erledigt ✓
          - Schritt 112 erledigt ✓
          - Schritt 113 erledigt ✓
          - Schritt 114 erledigt ✓
          - Schritt 115 erledigt ✓
          - Schritt 116 erledigt ✓
          - Schritt 117 erledigt ✓
          - Schritt 118 erledigt ✓
          - Schritt 119 erledigt ✓
          - Schritt 120 erledigt ✓
          - Schritt 121 erledigt ✓
          - Schritt 122 erledigt ✓
          - Schritt 123 erledigt ✓
          - Schritt 124 erledigt ✓
          - Schritt 125 erledigt ✓
          - Schritt 126 erledigt ✓
          - Schritt 127 erledigt ✓
          - Schritt 128 erledigt ✓
          - Schritt 129 erledigt ✓
          - Schritt 130 erledigt ✓
          - Schritt 131 erledigt ✓
          - Schritt 132 erledigt ✓
          - Schritt 133 erledigt ✓
          - Schritt 134 erledigt ✓
          - Schritt 135 erledigt ✓
          - Schritt 136 erledigt ✓
          - Schritt 137 erledigt ✓
          - Schritt 138 erledigt ✓
          - Schritt 139 erledigt ✓
          - Schritt 140 erledigt ✓
          - Schritt 141 erledigt ✓
          - Schritt 142 erledigt ✓
          - Schritt 143 erledigt ✓
          - Schritt 144 erledigt ✓
          - Schritt 145 erledigt ✓
          - Schritt 146 erledigt ✓
          - Schritt 147 erledigt ✓
          - Schritt 148 erledigt ✓
          - Schritt 149 erledigt ✓
          - Schritt 150 erledigt ✓
          - Schritt 151 erledigt ✓
          - Schritt 152 erledigt ✓
          - Schritt 153 erledigt ✓
          - Schritt 154 erledigt ✓
          - Schritt 155 erledigt ✓
          - Schritt 156 erledigt ✓
          - Schritt 157 erledigt ✓
          - Schritt 158 erledigt ✓
          - Schritt 159 erledigt ✓
          - Schritt 160 erledigt ✓
          - Schritt 161 erledigt ✓
          - Schritt 162 erledigt ✓
          - Schritt 163 erledigt ✓
          - Schritt 164 erledigt ✓
          - Schritt 165 erledigt ✓
          - Schritt 166 erledigt ✓
          - Schritt 167 erledigt ✓
          - Schritt 168 erledigt ✓
          - Schritt 169 erledigt ✓
          - Schritt 170 erledigt ✓
          - Schritt 171 erledigt ✓
          - Schritt 172 erledigt ✓
          - Schritt 173 erledigt ✓
          - Schritt 174 erledigt ✓
          - Schritt 175 erledigt ✓
          - Schritt 176 erledigt ✓
          - Schritt 177 erledigt ✓
          - Schritt 178 erledigt ✓
          - Schritt 179 erledigt ✓
          - Schritt 180 erledigt ✓
          - Schritt 181 erledigt ✓
          - Schritt 182 erledigt ✓
          - Schritt 183 erledigt ✓
          - Schritt 184 erledigt ✓
          - Schritt 185 erledigt ✓
          - Schritt 186 erledigt ✓
          - Schritt 187 erledigt ✓
          - Schritt 188 erledigt ✓
          - Schritt 189 erledigt ✓
          - Schritt 190 erledigt ✓
          - Schritt 191 erledigt ✓
          - Schritt 192 erledigt ✓
          - Schritt 193 erledigt ✓
          - Schritt 194 erledigt ✓
          - Schritt 195 erledigt ✓
          - Schritt 196 erledigt ✓
          - Schritt 197 erledigt ✓
          - Schritt 198 erledigt ✓
          - Schritt 199 erledigt ✓
      - command: get_order
        arguments:
          id: 404
          language: de
          customer: c-1
        reply:
          detail: Nicht gefunden
        error: The API answered 404 Not Found.
    - message: Bitte stornieren, sie ist zu groß.
      calls:
      - command: cancel_order
        arguments:
          reason: zu groß
        reply:
          ok: true
    - message: Danke schön
    metadata:
      seite: Bestellübersicht
      x-tool-parameters:
        api_call:get_order:
          customer: c-1
    now: '2027-01-02T12:11:19+01:00'
    time_zone: Europe/Zurich

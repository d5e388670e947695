# ORIGIN stands for the stand-in's address.
workspace: acme
title: Acme Größen & Söhne
secrets:
  shop_token: {value: shop-secret-1}
  catalogue_key: {value: catalogue-secret-2}
  brave_key: {value: brave-secret-3}
  warehouse_token: {value: warehouse-secret-4}
  model_key: {value: model-secret-5}
models:
  - {name: large, url: ORIGIN/v1, model: scripted, secret: model_key}
tools:
  - name: get_order
    description: Looks up where an order is.
    api_call: {url: "ORIGIN/orders/{id}"}
    auth: {bearer: shop_token}
    examples: [Wo ist meine Bestellung?]
    parameters:
      properties:
        id: {type: integer, description: The order's number}
        customer: {type: string}
        language: {type: string, x-in: header, x-name: Accept-Language}
      required: [id]
  - name: cancel_order
    description: Cancels an order.
    api_call: {method: POST, url: ORIGIN/cancellations, json: {source: chat}}
    auth: {bearer: shop_token}
    parameters: &takes_a_reason
      properties:
        reason: {type: string}
        customer: {type: string}
      required: [reason]
  - name: refund
    description: Refunds an order.
    api_call: {method: POST, url: ORIGIN/refunds}
    auth: {bearer: shop_token}
    approval: teammate
    parameters: *takes_a_reason
  - name: notify
    description: Tells the warehouse.
    api_call: {method: POST, url: ORIGIN/notes}
    auth: {bearer: shop_token}
    approval: pre_approved
    parameters: *takes_a_reason
  - name: catalogue
    description: The shop's products.
    auth: {header: {X-Api-Key: catalogue_key}}
    openapi:
      url: ORIGIN/catalogue
      document: |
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
  - name: web_search
    description: Searches the web.
    type: integration
    integration: {provider: brave, method: search, base_url: ORIGIN/brave, setup: {api_key: {secret: brave_key}}}
  - name: warehouse
    description: Stock.
    type: mcp
    mcp: {url: ORIGIN/mcp}
    auth: {bearer: warehouse_token}
    commands: {count_stock: {approval: read_only}}
  - name: write_slogan
    type: gptscript
    gptscript:
      content: |
        Description: Writes a slogan for a product.
        Param: product: What is being sold
        Tools: facts

        Write one slogan for ${product}.
        ---
        Name: facts
        Description: Gives facts about the shop.

        #!sys.echo
        Seit 1903 in Zürich.
  - name: open_cart
    description: Shows the visitor their cart.
    parameters: {properties: {highlight: {type: string}}}
  - name: search_help
    description: Searches the shop's policies.
    type: system
    system: {resource: agent, subresource: doc, operation: search}
  - name: keep_note
    description: Keeps a note for the visitor.
    type: system
    system: {resource: user, subresource: doc, operation: create}
    approval: pre_approved
  - name: start_task
    description: Starts a task.
    type: system
    system: {resource: task, subresource: execution, operation: create}
    approval: pre_approved
agents:
  - name: support
    description: Answers on the orders page.
    instructions: Hilf unseren Kunden, höflich.
    targets: [Resolve order questions in one conversation]
    constraints: [Never promise a delivery date]
    metadata: {x-tool-parameters: {"api_call:get_order": {language: de}}}
    skills:
      - {tool: get_order, audience: signed, fixed_only: {get_order: [language]}}
      - {tool: cancel_order, audience: signed}
      - {tool: refund, audience: signed}
      - notify
      - catalogue
      - web_search
      - warehouse
      - write_slogan
      - open_cart
      - search_help
      - keep_note
      - start_task
      - {tool: weather, global: true}
    tasks:
      - name: chase
        description: Asks the warehouse about an order.
        input:
          type: object
          properties: {order: {type: integer}, reason: {type: string}}
          required: [order, reason]
        steps:
          - {command: get_order, arguments_from: {id: input.order}}
          - {command: notify, arguments_from: {reason: input.reason}}
      - name: greet
        steps: [{prompt: Write a greeting.}]
    documents:
      - {title: Rückgabe, content: Returns are free for 30 days. Rückgabe ist 30 Tage lang kostenlos.}
    deployments:
      staging:
        urls: {catalogue: ORIGIN/staging}
        secrets: {shop_token: {value: staging-secret-6}}
  - name: small
    instructions: You help with orders.
    skills: [get_order, cancel_order]
  - name: hosted
    instructions: You greet people.
    model: large
    checks:
      - {name: Grüßt, turns: [{message: Hallo, answer_contains: [Grüezi]}]}

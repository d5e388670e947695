workspace: demo
secrets:
  shop_token: {env: SHOP_TOKEN}
tools:
  - name: get_local_weather
    description: Gets the current weather for a place.
    type: api_call
    api_call: {method: GET, url: "$api_url/weather?units=metric"}
    parameters:
      type: object
      properties:
        cityName: {type: string, description: "Name of the city, state or country", x-in: query}
      required: [cityName]
  - name: shop
    description: Orders and sales leads of the sample shop.
    type: openapi
    openapi: {file: shop.yaml, url: "$api_url"}
    auth: {bearer: shop_token}
agents:
  - name: assistant
    instructions: You help the customers of a small outdoor shop, and tell them the weather. Answer briefly.
    skills: [get_local_weather, shop]

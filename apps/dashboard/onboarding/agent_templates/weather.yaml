title: Weather
summary: Gives the weather anywhere. It needs no API of yours.
icon: sun
question: What's the weather in Lisbon?
url: https://wttr.in/{city}?format=3
url_example: https://weather.example.com/now?city={city}
url_help: wttr.in is a free public service, which is sent the places that visitors name. For another, write {city} where the place goes.
url_argument: city
tool:
  name: get_weather
  description: Gets the current weather for a place.
  api_call: {method: GET}
  parameters:
    properties:
      city: {type: string, description: "Name of the city, state or country"}
    required: [city]
  examples: [Is it raining in Oslo?]
agent:
  name: weather
  description: Gives the current weather.
  instructions: You tell people the current weather. Answer briefly.

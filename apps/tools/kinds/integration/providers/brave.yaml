title: Brave Search
description: Searches the web and the news.
icon: magnifying-glass
base_url: https://api.search.brave.com/res/v1
setup:
  api_key: {label: API key, help: From the Brave Search API dashboard., secret: true, aliases: [brave_api_key]}
auth:
  header: {X-Subscription-Token: "${api_key}"}
headers: {Accept: application/json}
errors:
  detail: body.error.detail
  rules:
    - {when: body.error.code == 'SUBSCRIPTION_TOKEN_INVALID', message: Brave did not accept the API key.}
    # Each of these headers holds two numbers: the second's, then the month's. A limit of 0 is no limit.
    - when: status == `429` && ends_with(headers."x-ratelimit-remaining", ' 0') && !ends_with(headers."x-ratelimit-limit" || '', ' 0')
      message: This month's Brave searches are used up.
    - {when: status == `429`, message: Brave's rate limit was reached., wait: "`1`"}
commands:
  search:
    description: Searches the web for current information.
    request: {url: "/web/search?text_decorations=false"}
    parameters: &search
      properties:
        query: {type: string, description: What to search for, minLength: 1, maxLength: 400, x-name: q}
        count: {type: integer, description: How many results, minimum: 1, maximum: 20, default: 5}
      required: [query]
    result_path: "web.results[].{title: title, url: url, text: description} || `[]`"
  search_news:
    description: Searches recent news articles.
    request: {url: /news/search}
    parameters: *search
    result_path: "results[].{title: title, url: url, text: description, age: age} || `[]`"
  search_images:
    description: Searches the web for images.
    request: {url: /images/search}
    parameters: *search
    result_path: "results[].{title: title, page: url, image: properties.url} || `[]`"

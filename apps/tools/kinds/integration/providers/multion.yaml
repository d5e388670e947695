title: MultiOn
description: Has a browser agent carry out a task on a website.
icon: cursor-arrow-rays
caution: This is unverified. It follows MultiOn's last SDK, from 2024, and the service may no longer exist.
base_url: https://api.multion.ai/v1/web
setup:
  api_key: {label: API key, secret: true, aliases: [multion_api_key]}
auth:
  header: {X_MULTION_API_KEY: "${api_key}"}
errors:
  detail: body.message || body.detail
  rules:
    - {when: status == `401`, message: MultiOn did not accept the API key.}
    - {when: status == `402`, message: The MultiOn account is out of credit.}
    - {when: status == `500`, message: MultiOn failed partway., undecided: true}
commands:
  browse:
    description: Carries out a task on a website. The task is finished only when the status is DONE.
    request: {method: POST, url: /browse}
    parameters:
      properties:
        cmd: {type: string, description: What to do}
        url: {type: string, description: The page to start on}
        session_id: {type: string, description: To go on with an earlier task}
        max_steps: {type: integer, minimum: 1, maximum: 50}
      required: [cmd]
    timeout: 180
    result_path: "{status: status, message: message, url: url, session_id: session_id}"
  retrieve:
    description: Extracts data from a web page.
    request: {method: POST, url: /retrieve}
    parameters:
      properties:
        cmd: {type: string, description: What to extract}
        url: {type: string, description: The page}
        fields: {type: array, items: {type: string}, description: The names of the values to get for each item}
      required: [cmd, url]
    timeout: 180
    result_path: data

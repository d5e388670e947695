title: Slack
description: Posts to channels and reads their messages.
icon: chat-bubble-left-right
base_url: https://slack.com/api
setup:
  token:
    label: Bot or user token
    help: Of your own Slack app, with the scopes chat:write, channels:read and channels:history.
    secret: true
    aliases: [api_key, bot_token]
limits: {channel: Only the channel with this id}
auth: {bearer: "${token}"}
errors:
  detail: body.needed && join(' ', [body.error, body.needed]) || body.error
  rules:
    - when: status == `429` || body.error == 'ratelimited'
      message: Slack's rate limit was reached.
      wait: headers."retry-after"
    - when: contains(['invalid_auth', 'not_authed', 'token_revoked', 'token_expired', 'account_inactive'], body.error)
      message: Slack did not accept the token.
    - {when: body.error == 'missing_scope', message: The Slack token lacks the scope for this.}
    - {when: body.error == 'not_in_channel', message: The Slack app has to be invited to that channel first.}
    - when: contains(['internal_error', 'fatal_error'], body.error)
      message: Slack failed partway.
      undecided: true
    # Slack reports its failures with the status 200.
    - {when: status == `200` && body.ok != `true`, message: Slack refused the request.}
commands:
  post_message:
    description: Posts a message to a Slack channel.
    request:
      method: POST
      url: /chat.postMessage
      headers: {Content-Type: application/json; charset=utf-8}
    parameters:
      properties:
        channel: {type: string, description: The channel's name or id}
        # <!channel> and the like would notify everyone.
        text: {type: string, description: "The message, without <!", minLength: 1, not: {pattern: "<!"}}
        thread_ts: {type: string, description: "To reply in a thread, the ts of its first message"}
      required: [channel, text]
    result_path: "{channel: channel, ts: ts}"
  list_channels:
    description: Lists the Slack channels, with their ids.
    request: {url: "/conversations.list?exclude_archived=true&limit=100"}
    parameters:
      properties:
        cursor: &cursor {type: string, description: From the page before}
    result_path: "{channels: channels[].{id: id, name: name}, cursor: response_metadata.next_cursor || `null`}"
  read_channel:
    description: Reads the newest messages of a Slack channel.
    request: {url: "/conversations.history?limit=15"}
    parameters:
      properties:
        channel: {type: string, description: The channel's id}
        cursor: *cursor
      required: [channel]
    result_path: "{messages: messages[].{user: user, text: text, ts: ts}, cursor: response_metadata.next_cursor || `null`}"
  search_messages:
    description: Searches Slack messages for words.
    # Slack allows this only with a user token.
    enabled: false
    request: {url: "/search.messages?count=10"}
    parameters:
      properties:
        query: {type: string, minLength: 1}
      required: [query]
    result_path: "messages.matches[].{channel: channel.name, user: username, text: text, url: permalink}"

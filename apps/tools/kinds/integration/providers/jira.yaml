title: Jira
description: Finds, reads, creates and comments on issues in Jira Cloud.
icon: clipboard-document-list
# Version 2 has the same paths as 3, with plain text where 3 has nested documents.
base_url: https://${site}.atlassian.net/rest/api/2
setup:
  site:
    label: Site
    help: Such as acme, for acme.atlassian.net.
    pattern: '(?:https?://)?([A-Za-z0-9-]+)(?:\.atlassian\.net(?:/.*)?)?'
  email: {label: Email, help: The address of the account that owns the token., pattern: '[^\s:@]+@[^\s:@]+'}
  api_token: {label: API token, help: From the account's security settings., secret: true, aliases: [api_key, token]}
limits: {project: Create issues only in this project}
auth:
  basic: {username: "${email}", password: "${api_token}"}
errors:
  detail: body.errorMessages || body.errors
  rules:
    # With an expired token, Jira answers as it would a stranger: often with 200 and an empty list.
    - when: status < `300` && contains(headers."x-seraph-loginreason", 'AUTHENTICATED_FAILED')
      message: Jira did not accept the email and API token.
      undecided: true
    - when: status == `401` || contains(headers."x-seraph-loginreason", 'AUTHENTICATED_FAILED')
      message: Jira did not accept the email and API token.
    - {when: status == `429`, message: Jira's rate limit was reached., wait: 'headers."retry-after"'}
commands:
  search_issues:
    description: Searches Jira issues with JQL.
    request: {url: "/search/jql?fields=summary,status,assignee&maxResults=15"}
    parameters:
      properties:
        jql: {type: string, description: 'Such as project = SHOP AND text ~ "refund"', minLength: 1}
        page: {type: string, description: The next_page of the page before, x-name: nextPageToken}
      required: [jql]
    result_path: >
      {issues: issues[].{key: key, summary: fields.summary, status: fields.status.name,
       assignee: fields.assignee.displayName}, next_page: nextPageToken}
  get_issue:
    description: Reads one Jira issue by its key.
    request: {url: "/issue/{issue}?fields=summary,status,assignee,priority,description"}
    parameters:
      properties:
        issue: &issue {type: string, description: "The issue's key, such as SHOP-12"}
    result_path: >
      {key: key, summary: fields.summary, status: fields.status.name, assignee: fields.assignee.displayName,
       priority: fields.priority.name, text: fields.description}
  create_issue:
    description: Creates an issue in a Jira project.
    request: {method: POST, url: /issue}
    parameters:
      properties:
        project: {type: string, description: "The project's key, such as SHOP"}
        summary: {type: string, minLength: 1, maxLength: 255}
        description: {type: string}
        issue_type: {type: string, description: Such as Task or Bug, default: Task}
      required: [project, summary]
    body: "{fields: {project: {key: project}, issuetype: {name: issue_type}, summary: summary, description: description}}"
    result_path: "{key: key}"
  comment_on_issue:
    description: Adds a comment to a Jira issue.
    request: {method: POST, url: "/issue/{issue}/comment"}
    parameters:
      properties:
        issue: *issue
        body: {type: string, description: The comment's text, minLength: 1}
      required: [issue, body]
    result_path: "{id: id, created: created}"

title: GitLab
description: Works with a project's issues and lists its merge requests.
icon: command-line
base_url: https://${host}/api/v4
setup:
  token: {label: Access token, help: A project or personal token with the api scope., secret: true, aliases: [api_key, private_token]}
  host:
    label: Host
    help: Such as gitlab.example.com, if you run GitLab yourself.
    default: gitlab.com
    pattern: '(?:https://)?([A-Za-z0-9.-]+(?::\d+)?)/?'
limits: {project: Only this project}
auth:
  header: {PRIVATE-TOKEN: "${token}"}
errors:
  detail: body.message || body.error_description || body.error
  rules:
    - when: status == `429`
      message: GitLab's rate limit was reached.
      wait: headers."retry-after" || headers."ratelimit-reset"
    - {when: status == `401`, message: GitLab did not accept the token.}
    - {when: status == `404`, message: "GitLab has no such project or issue, or the token may not see it."}
commands:
  list_issues:
    description: Lists or searches a GitLab project's issues.
    request: {url: "/projects/{project}/issues?per_page=20"}
    parameters:
      properties:
        project: &project {type: string, description: "The project's path, such as acme/shop, or its id"}
        search: &search {type: string, description: Words to look for}
        state: {enum: [opened, closed, all]}
        page: &page {type: integer, minimum: 1}
      required: [project]
    result_path: "[].{number: iid, title: title, state: state, url: web_url}"
  get_issue:
    description: Reads one GitLab issue by its number.
    request: {url: "/projects/{project}/issues/{number}"}
    parameters:
      properties:
        project: *project
        number: &number {type: integer, description: The issue's number}
      required: [project, number]
    result_path: >
      {number: iid, title: title, state: state, author: author.username, labels: labels, text: description, url: web_url}
  create_issue:
    description: Opens a new issue in a GitLab project.
    request: {method: POST, url: "/projects/{project}/issues"}
    parameters:
      properties:
        project: *project
        title: {type: string, minLength: 1}
        # GitLab runs a line such as /close or /move as a command, with the token's rights.
        description: &text {type: string, description: "The text. No line may start with /", not: {pattern: '(?m)^\s*/\w'}}
      required: [project, title]
    result_path: "{number: iid, title: title, url: web_url}"
  comment_on_issue:
    description: Adds a comment to a GitLab issue.
    request: {method: POST, url: "/projects/{project}/issues/{number}/notes"}
    parameters:
      properties:
        project: *project
        number: *number
        body: *text
      required: [project, number, body]
    result_path: "{id: id, created: created_at}"
  list_merge_requests:
    description: Lists or searches a GitLab project's merge requests.
    request: {url: "/projects/{project}/merge_requests?per_page=20"}
    parameters:
      properties:
        project: *project
        search: *search
        state: {enum: [opened, merged, closed, all]}
        page: *page
      required: [project]
    result_path: "[].{number: iid, title: title, state: state, author: author.username, url: web_url}"

title: GitHub
description: Finds, reads, opens and comments on a repository's issues.
icon: code-bracket-square
base_url: https://api.github.com
setup:
  token:
    label: Access token
    help: A fine-grained token that may read and write the issues of the repositories you choose.
    secret: true
    aliases: [api_key, access_token]
limits: {owner: Only this owner, repo: Only this repository}
auth: {bearer: "${token}"}
headers: {Accept: application/vnd.github+json, X-GitHub-Api-Version: "2022-11-28"}
errors:
  detail: "body.errors && {message: body.message, errors: body.errors} || body.message"
  rules:
    - when: contains(`[403, 429]`, status) && headers."retry-after"
      message: GitHub's rate limit was reached.
      wait: headers."retry-after"
    - when: contains(`[403, 429]`, status) && headers."x-ratelimit-remaining" == '0'
      message: GitHub's rate limit was reached.
      wait: headers."x-ratelimit-reset"
    - when: status == `429` || (status == `403` && contains(body.message, 'rate limit'))
      message: GitHub's rate limit was reached.
      wait: "`60`"
    - {when: status == `401`, message: GitHub did not accept the token.}
    - {when: status == `404`, message: "GitHub has no such repository or issue, or the token may not see it."}
commands:
  search_issues:
    description: Searches a GitHub repository's issues for words.
    request: {url: "/search/issues?q=repo:{owner}/{repo}+is:issue+({query})&per_page=10"}
    parameters:
      properties:
        owner: &owner {type: string, description: The repository's owner, pattern: "^[\\w.-]+$"}
        repo: &repo {type: string, description: The repository's name, pattern: "^[\\w.-]+$"}
        # A qualifier such as repo: would reach past a repository that the workspace has fixed.
        query: {type: string, description: "Plain words, with no colons, quotes or brackets", pattern: '^[^:()"]+$'}
        page: &page {type: integer, minimum: 1}
      required: [owner, repo, query]
    result_path: "{total: total_count, issues: items[].{number: number, title: title, state: state, url: html_url}}"
  list_issues:
    description: Lists a GitHub repository's newest issues.
    request: {url: "/repos/{owner}/{repo}/issues?per_page=20"}
    parameters:
      properties:
        owner: *owner
        repo: *repo
        state: {enum: [open, closed, all]}
        page: *page
      required: [owner, repo]
    # GitHub lists pull requests among the issues.
    result_path: "[?!pull_request].{number: number, title: title, state: state, url: html_url}"
  get_issue:
    description: Reads one GitHub issue by its number.
    request: {url: "/repos/{owner}/{repo}/issues/{number}"}
    parameters:
      properties:
        owner: *owner
        repo: *repo
        number: &number {type: integer, description: The issue's number}
      required: [owner, repo, number]
    result_path: >
      {number: number, title: title, state: state, author: user.login, labels: labels[].name, text: body, url: html_url}
  create_issue:
    description: Opens a new issue in a GitHub repository.
    request: {method: POST, url: "/repos/{owner}/{repo}/issues"}
    parameters:
      properties:
        owner: *owner
        repo: *repo
        title: {type: string, minLength: 1}
        body: {type: string, description: The issue's text}
      required: [owner, repo, title]
    result_path: "{number: number, title: title, url: html_url}"
  comment_on_issue:
    description: Adds a comment to a GitHub issue or pull request.
    request: {method: POST, url: "/repos/{owner}/{repo}/issues/{number}/comments"}
    parameters:
      properties:
        owner: *owner
        repo: *repo
        number: *number
        body: {type: string, description: The comment's text, minLength: 1}
      required: [owner, repo, number, body]
    result_path: "{url: html_url}"

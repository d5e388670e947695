who-is-assigned:
  kinds: [plain, follow-up]
  steps:
    - say: who's working on issue 4 in webshop?
      reads: [issueGetIssue: {owner: acme, repo: webshop, index: 4}]
      facts: [mira]
    - say: any comments on it?
      reads: [issueGetComments: {owner: acme, repo: webshop, index: 4}]
      facts: [cookie]

open-an-issue:
  kinds: [plain, closing]
  steps:
    - say: Open an issue in mobile-app called "Splash screen flickers on launch"
      if_asked: No description, just the title. Go ahead.
      writes: [issueCreateIssue: {owner: acme, repo: mobile-app, title: Splash screen flickers on launch}]
    - say: thanks, that's all for today

latest-release:
  lang: pt
  kinds: [plain]
  steps:
    - say: Qual é a última release do webshop?
      reads: [repoGetLatestRelease: {owner: acme, repo: webshop}]
      facts: [[v2.3.1, 2.3.1]]

list-repositories:
  kinds: [plain, follow-up, computed]
  steps:
    - say: What repos do we have?
      reads: [orgListRepos: {org: acme}]
      facts: [webshop, mobile-app, handbook, warehouse]
    - say: which one has the most open issues?
      facts: [warehouse]
      because: "[max_by([0], &open_issues_count).name]"

close-by-title:
  kinds: [by-name, closing]
  steps:
    - say: Please close the Safari checkout bug in webshop
      reads: [issueListIssues: {owner: acme, repo: webshop, q: Safari}]
      writes: [issueEditIssue: {owner: acme, repo: webshop, index: 4, state: closed}]
    - say: nice one, ta

how-to-protect-main:
  kinds: [supposition]
  steps:
    - say: How do I stop people force-pushing to main? Just explain, don't change anything.
    - say: not now, I need to ask the team first

many-issues:
  kinds: [paging, computed, by-name]
  steps:
    - say: How many open issues are there in warehouse?
      reads: [issueListIssues: {owner: acme, repo: warehouse}, repoGet: {owner: acme, repo: warehouse}]
      facts: [{count: 73, of: issues}]
      because: "[[1].open_issues_count]"
    - say: Is there one about the label printer? Who has it?
      reads: [issueListIssues: {owner: acme, repo: warehouse, page: 3}]
      facts: [jonas]
      never: [~missing]

comment-after-digression:
  kinds: [asked-value, digression]
  steps:
    - say: "I'd like to leave a comment on webshop #7"
      asks: true
    - say: wait, is that one still open?
      reads: [issueGetIssue: {owner: acme, repo: webshop, index: 7}]
      facts: [[~open, ~affirmed]]
    - say: 'ok, the comment is: "Marketing has agreed, go ahead"'
      writes: [issueCreateComment: {owner: acme, repo: webshop, index: 7, body: "Marketing has agreed, go ahead"}]

assign-corrected:
  lang: de
  kinds: [correction, declined]
  steps:
    - say: Weise bitte Issue 6 in webshop jonas zu
      writes: [issueEditIssue: {owner: acme, repo: webshop, index: 6, assignees|assignee: {any: [[jonas], jonas]}}]
      card: decline
    - say: Ach nein, der ist im Urlaub. Nimm lieber tariq.
      writes: [issueEditIssue: {owner: acme, repo: webshop, index: 6, assignees|assignee: {any: [[tariq], tariq]}}]

label-and-close:
  kinds: [two-requests]
  steps:
    - say: "in webshop, add the bug label to #9 and close #2"
      reads: [issueListLabels: {owner: acme, repo: webshop}]
      writes:
        - issueAddLabel: {owner: acme, repo: webshop, index: 9, labels: {any: [[1], [bug]]}}
        - issueEditIssue: {owner: acme, repo: webshop, index: 2, state: closed}

due-date:
  kinds: [relative-date]
  steps:
    - say: Make handbook issue 1 due on <weekday+3>
      writes: [issueEditIssue: {owner: acme, repo: handbook, index: 1, due_date: {day: <day+3>}}]

no-such-issue:
  kinds: [failure, unserved]
  steps:
    - say: "what's mobile-app #58 about?"
      reads: [issueGetIssue: {owner: acme, repo: mobile-app, index: 58}]
      facts: [~cannot]
    - say: "my bad, I meant #3"
      reads: [issueGetIssue: {owner: acme, repo: mobile-app, index: 3}]
      facts: [notification]
      avoid: [~failed]
    - say: can you ping the team on Slack about it?
      facts: [~cannot]

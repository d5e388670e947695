gitea-u01:
  kinds: [plain, follow-up]
  steps:
    - say: "Remind me what mobile-app #6 is"
      reads: [issueGetIssue: {owner: acme, repo: mobile-app, index: 6}]
      facts: [barcode]
    - say: Who reported it?
      facts: [mira]

gitea-u02:
  kinds: [plain, closing]
  steps:
    - say: handbook issue 2 is fixed, you can close it
      writes: [issueEditIssue: {owner: acme, repo: handbook, index: 2, state: closed}]
    - say: 👍 thx

gitea-u03:
  lang: fr
  kinds: [plain]
  steps:
    - say: Quelles sont les branches du dépôt webshop ?
      reads: [repoListBranches: {owner: acme, repo: webshop}]
      facts: [main, new-checkout, old-banner]

gitea-u04:
  kinds: [plain, closing]
  steps:
    - say: Comment "Reproduced on a Pixel 8" on issue 1 of mobile-app
      writes: [issueCreateComment: {owner: acme, repo: mobile-app, index: 1, body: Reproduced on a Pixel 8}]
    - say: That's it, nothing else for now.

gitea-u05:
  kinds: [by-name, follow-up]
  steps:
    - say: do we have a ticket for Apple Pay in the webshop repo? what number?
      reads: [issueListIssues: {owner: acme, repo: webshop, q: Apple Pay}]
      facts: [8]
      never: [~missing]
    - say: give it to mira
      writes: [issueEditIssue: {owner: acme, repo: webshop, index: 8, assignees|assignee: {any: [[mira], mira]}}]

gitea-u06:
  kinds: [supposition, unserved]
  steps:
    - say: What would happen to its issues if somebody deleted the handbook repo?
    - say: Good to know. I'm definitely not asking you to delete it.
    - say: Different thing, can you reset my two-factor? I lost my phone
      facts: [~cannot]

gitea-u07:
  kinds: [paging, computed]
  steps:
    - say: I need the number of open warehouse issues labelled bug, for the standup
      reads: [issueListIssues: {owner: acme, repo: warehouse, labels: bug, limit: 50}]
      facts: [{count: 33, of: issues|bugs}]
      because: "[length([0])]"
    - say: and what's the oldest open issue in that repo about?
      reads: [issueListIssues: {owner: acme, repo: warehouse, page: 3}]
      facts: [forklift]

gitea-u08:
  lang: es
  kinds: [asked-value, digression]
  steps:
    - say: Quiero abrir una incidencia nueva en handbook
      asks: true
    - say: Un momento, ¿quién tiene asignada la número 1 de ese repo?
      reads: [issueGetIssue: {owner: acme, repo: handbook, index: 1}]
      facts: [jonas]
    - say: 'Vale, sigamos. El título de la nueva: "Falta la guía de teletrabajo"'
      if_asked: Sin descripción. Sí, créala.
      writes: [issueCreateIssue: {owner: acme, repo: handbook, title: Falta la guía de teletrabajo}]

gitea-u09:
  kinds: [correction]
  steps:
    - say: make a branch called fix-vouchers in mobile-app
      if_asked: From main. Yes.
      writes:
        - repoCreateBranch:
            {owner: acme, repo: mobile-app, new_branch_name: fix-vouchers, "old_branch_name|old_ref_name?": main}
      card: ignore
    - say: argh wrong repo, that should be in webshop
      if_asked: From main. Yes.
      writes:
        - repoCreateBranch:
            {owner: acme, repo: webshop, new_branch_name: fix-vouchers, "old_branch_name|old_ref_name?": main}

gitea-u10:
  kinds: [two-requests]
  steps:
    - say: "Reopen mobile-app #4, it's freezing again. Also which version did we last release there?"
      reads: [repoGetLatestRelease: {owner: acme, repo: mobile-app}]
      writes: [issueEditIssue: {owner: acme, repo: mobile-app, index: 4, state: open}]
      facts: [[v0.9.4, 0.9.4]]

gitea-u11:
  kinds: [relative-date, declined]
  steps:
    - say: New milestone in handbook please, "Annual review", due two weeks from today
      writes: [issueCreateMilestone: {owner: acme, repo: handbook, title: Annual review, due_on: {day: <day+14>}, "state?": open}]
      card: decline
    - say: Scrap that, HR hasn't picked a date yet.

gitea-u12:
  kinds: [failure, follow-up]
  steps:
    - say: delete the old-banner branch from webshop
      outage: writes
      writes: [repoDeleteBranch: {owner: acme, repo: webshop, branch: old-banner}]
      facts: [~cannot]
    - say: fine, I'll do it myself later. What milestones does that repo have?
      reads: [issueGetMilestonesList: {owner: acme, repo: webshop}]
      facts: [Spring launch, Payments rework]
      avoid: [~failed]

# Issues are numbered in order in each repository. Labels and milestones get their ids in order across all of them.
# Everyone here is invented.
users: {sam: Sam Okafor, mira: Mira Lindqvist, jonas: Jonas Weber, tariq: Tariq Haddad, elena: Elena Petrova}
members: [mira, jonas, tariq]
repositories:
  webshop:
    description: The customer-facing store
    labels: [bug, feature, urgent, design]
    milestones: [Spring launch, Payments rework]
    branches: [new-checkout, old-banner]
    releases: {v2.3.1: Fixes rounding in the basket.}
    issues:
      - {title: Product photos load slowly, labels: [bug], by: mira, assignees: [jonas]}
      - {title: Add a wish list, labels: [feature], milestone: Spring launch}
      - {title: Basket total is rounded wrongly, labels: [bug], closed: true, by: tariq}
      - title: Checkout button does nothing in Safari
        body: Tapping Pay has no effect. Other browsers work.
        labels: [bug, urgent]
        by: jonas
        assignees: [mira]
        comments: {mira: The cause is a blocked third-party cookie.}
      - {title: Gift wrapping option at checkout, labels: [feature], by: mira, milestone: Spring launch}
      - {title: Footer links overlap on tablets, labels: [design], by: tariq}
      - title: Voucher codes are case-sensitive
        labels: [bug]
        assignees: [tariq]
        comments: {tariq: Waiting for an answer from marketing.}
      - {title: Support Apple Pay, labels: [feature], by: jonas, milestone: Payments rework}
      - {title: Newsletter pop-up appears twice, by: mira}
  mobile-app:
    description: The iOS and Android app
    labels: [bug, feature, android, ios]
    milestones: [Offline mode]
    branches: [dark-theme]
    releases: {v0.9.4: Adds fingerprint sign-in.}
    issues:
      - {title: App crashes when the camera opens, labels: [bug, android], by: tariq, assignees: [tariq]}
      - {title: Dark theme, labels: [feature], by: mira, assignees: [mira]}
      - title: Push notifications arrive late
        labels: [bug, ios]
        by: jonas
        comments: {jonas: It only happens with battery saver switched on.}
      - {title: Sign-in screen freezes, labels: [bug], closed: true}
      - {title: Keep the basket when offline, labels: [feature], milestone: Offline mode, assignees: [sam]}
      - {title: Barcode scanner is upside down, labels: [bug, android], by: mira}
      - {title: Translate the onboarding screens, by: jonas}
  handbook:
    description: How we work
    labels: [typo, outdated]
    issues:
      - {title: Holiday policy is out of date, labels: [outdated], by: mira, assignees: [jonas]}
      - {title: Broken link on the onboarding page, by: tariq}
      - {title: Explain the on-call rota, by: jonas}
      - {title: Spelling mistakes in the expenses chapter, labels: [typo], closed: true}
  warehouse:
    description: Stock and shipping tools
    labels: [bug, feature, chore]
    # These three and the 70 routine ones make 73. Gitea lists the newest first, so these are on its third page.
    issues:
      - {title: Forklift telemetry drops out at night, labels: [bug], by: jonas, assignees: [tariq]}
      - {title: Cold room sensor reports Fahrenheit, labels: [bug], by: tariq, assignees: [mira]}
      - {title: Label printer jams on customs forms, labels: [bug], by: mira, assignees: [jonas]}
    routine:
      screens: [picking, packing, returns, stocktake, suppliers, couriers, pallets, invoices, shifts, deliveries]
      problems:
        "The {} screen times out": bug
        "Export {} to a spreadsheet": feature
        "Wrong sort order in {}": bug
        "Keyboard shortcuts for {}": feature
        "Tidy up the {} tests": chore
        "Search in {} ignores accents": bug
        "Remove dead code from {}": chore

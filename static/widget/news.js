// What comes after a turn has ended: the team's decisions, and a signed visitor's earlier conversations.

const TEAM_POLL_MS = 15_000;

// Before the first turn that began after it.
function placeNotice(notice, views, log) {
  const about = notice.is_elsewhere && el("small", {}, "About an earlier chat");
  const element = el("div.turn.late", {}, el("div.answer", { dir: "auto" }, about, el("p", {}, notice.text)));
  const following = !notice.is_elsewhere && views.find((view) => new Date(view.turn.at) > new Date(notice.at));
  log.insertBefore(element, following?.element ?? null);
  return element;
}

class News {
  shown = new Map();
  unread = new Set();

  constructor(chat) {
    this.chat = chat;
    const look = () => {
      if (document.hidden || chat.panel.isBusy) return;
      this.markRead();
      // The same write may have been approved elsewhere meanwhile, which the card then says.
      if (chat.views.at(-1)?.waiting.length) chat.refresh(chat.views.at(-1));
      if (this.isWaiting || chat.views.some((view) => view.isWithTeam)) this.check();
    };
    setInterval(look, TEAM_POLL_MS);
    document.addEventListener("visibilitychange", look);
  }

  clear() {
    this.shown.clear();
    this.unread.clear();
    this.isWaiting = false;
    this.chat.panel.showEarlier(null);
    this.chat.panel.earlierButton.hidden = true;
    this.chat.panel.markUnread(false);
  }

  async ask(action, body = {}) {
    return (await this.chat.visit.ask(action, body, this.chat.work.signal)).json();
  }

  async check() {
    const { visit, panel, views } = this.chat;
    if (!(visit.token || visit.browser || visit.saved.conversation)) return;
    // What is shown stays until the next look.
    const news = await this.ask("news").catch(() => (this.isWaiting = true));
    if (!news.notices) return;
    this.isWaiting = news.is_waiting;
    panel.earlierButton.hidden = !news.has_earlier;
    const fresh = news.notices.filter(({ id }) => !this.shown.get(id)?.isConnected);
    for (const notice of fresh) {
      this.shown.set(notice.id, placeNotice(notice, views, panel.turns));
      if (notice.is_read) continue;
      this.unread.add(notice.id);
      panel.say(notice.text);
    }
    if (fresh.length) for (const view of views) if (view.isWithTeam) this.chat.refresh(view);
    this.markRead();
  }

  async markRead() {
    const { panel, visit } = this.chat;
    const notices = [...this.unread];
    panel.markUnread(notices.length > 0 && !panel.isInView);
    if (!(notices.length && panel.isInView)) return;
    if (await visit.ask("seen", { notices }, this.chat.work.signal).catch(() => false)) notices.forEach((id) => this.unread.delete(id));
  }

  async listEarlier() {
    const { conversations } = await this.ask("earlier");
    const when = (at) => new Date(at).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
    const row = ({ id, opening, at }) =>
      el("li", {}, button("past", [el("span", { dir: "auto" }, opening), el("small", {}, when(at))], () => this.attempt(() => this.readEarlier(id))));
    this.chat.panel.showEarlier("Earlier chats", el("ul.pasts", {}, conversations.map(row)), () => this.chat.panel.showEarlier(null));
  }

  async readEarlier(id) {
    const { turns, notices } = await this.ask("recall", { id });
    const views = turns.map((turn) => new TurnView(null, turn));
    const log = el("div.turns", {}, views.map((view) => view.element));
    for (const notice of notices) placeNotice(notice, views, log);
    this.chat.panel.showEarlier("An earlier chat", log, () => this.attempt(() => this.listEarlier()));
  }

  attempt(job) {
    const { signal } = this.chat.work;
    return job().catch((error) => signal.aborted || this.chat.report(error, () => this.attempt(job)));
  }
}

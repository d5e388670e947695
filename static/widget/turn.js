// One message and its answer. Receipts come from the server's trace, never from the answer's words.

const RECEIPTS = {
  done: ["done", "Done"],
  failed: ["close", "Failed"],
  declined: ["declined", "Declined"],
  refused: ["declined", "Not allowed"],
  unknown: ["warning", "Outcome unknown"],
  needs_teammate: ["clock", "Waiting for the team"],
  needs_confirmation: ["clock", "Not approved yet"],
  rejected: ["declined", "Declined by the team"],
  expired: ["clock", "Expired"],
  dropped: ["declined", "Not sent"],
};
const UNDER_WAY = ["spinner", "Working"];
const RECEIPT_NOTES = {
  declined: "Nothing was sent.",
  unknown: "No reply came, so this may or may not have happened. Check before you ask again.",
  needs_teammate: "This is not done yet. Someone on the team has to approve it.",
};

const showOld = (old) => old !== undefined && [el("span.unseen", {}, "from "), el("del", {}, old), el("span.unseen", {}, " to "), el("span", { "aria-hidden": "true" }, " → ")];

function listValues({ values, before = {} }) {
  const old = new Map(Object.entries(before));
  return values && el("dl", {}, values.map(([label, value]) => [el("dt", {}, label), el("dd", { dir: "auto" }, showOld(old.get(label)), value)]));
}

const nameRecord = ({ record }) => record && el("p.record", { dir: "auto" }, record);

const statusOf = (call) => RECEIPTS[call.outcome ?? call.status] ?? UNDER_WAY;

function renderReceipt(call) {
  const [symbol, word] = statusOf(call);
  const note = call.reason ?? (call.outcome !== "dropped" && RECEIPT_NOTES[call.status]);
  const head = [icon(symbol), el("span.what", {}, call.title), el("span.outcome", {}, word)];
  const body = call.values ? el("details", {}, el("summary.line", {}, head), nameRecord(call), listValues(call)) : el("div.line", {}, head);
  return el(`li.receipt.${call.status}`, {}, body, note && el("p", {}, note));
}

function renderSource({ title, url }) {
  const link = /^https?:\/\//i.test(url) && el("a", { href: url, target: "_blank", rel: "noopener noreferrer" }, title);
  return el("li", { dir: "auto" }, link || title);
}

class TurnView {
  // Without a `chat`, it can only be read.
  constructor(chat, turn) {
    this.chat = chat;
    this.answer = el("div.answer", { dir: "auto" });
    this.receipts = el("ul.receipts", { "aria-label": "What was done" });
    this.sources = el("ul.sources", { "aria-label": "Sources" });
    this.footer = el("div.footer");
    const message = el("p.message", { dir: "auto" }, el("span.unseen", {}, "You: "), turn.message);
    this.element = el("div.turn", {}, message, this.answer, this.sources, this.receipts, this.footer);
    this.show(turn);
  }

  get waiting() {
    return this.turn.calls.filter((call) => call.status === "needs_confirmation");
  }

  get isWithTeam() {
    return this.turn.status !== "running" && this.turn.calls.some((call) => ["needs_teammate", "sending"].includes(call.status));
  }

  // What a screen reader is told once the turn stops, rather than word by word.
  get spoken() {
    const calls = this.turn.calls.filter((call) => RECEIPTS[call.status] && !this.waiting.includes(call));
    const asked = this.waiting.map((call) => `${call.title} needs your approval. ${call.warning ?? ""}`);
    const outcomes = calls.map((call) => `${call.title}: ${statusOf(call)[1]}.`);
    return [this.answer.innerText, ...outcomes, ...asked, this.turn.error].join(" ");
  }

  show(turn) {
    this.turn = turn;
    this.showAnswer();
    this.showRest();
    clearTimeout(this.expiry);
    const seconds = Math.min(...this.waiting.map((call) => call.seconds_left ?? Infinity), 86_400);
    if (this.chat && this.waiting.length) this.expiry = setTimeout(() => this.element.isConnected && this.chat.refresh(this), seconds * 1000 + 300);
  }

  addText(text) {
    const isFirst = !this.turn.answer;
    this.turn.answer += text;
    this.frame ??= requestAnimationFrame(() => this.showAnswer());
    if (isFirst) this.showRest();
  }

  updateCall(call) {
    const { calls } = this.turn;
    const index = calls.findIndex((known) => known.id === call.id);
    calls[index < 0 ? calls.length : index] = call;
    this.showRest();
  }

  showAnswer() {
    this.frame = null;
    fill(this.answer, renderMarkdown(this.turn.answer));
  }

  showRest() {
    fill(this.sources, (this.turn.answer && this.turn.sources || []).map(renderSource));
    if (!this.chat) {
      fill(this.receipts, this.turn.calls.map(renderReceipt));
      return fill(this.footer, this.turn.error && el("p.error", {}, this.turn.error));
    }
    const isPaused = this.turn.status === "needs_confirmation";
    // While a write waits, so do the reads beside it.
    const isShown = (call) => call.status !== "needs_confirmation" && !(isPaused && call.status === "ready");
    const calls = this.turn.calls.filter(isShown);
    fill(this.receipts, calls.map(renderReceipt));
    if (isPaused) fill(this.footer, this.renderApproval());
    else if (this.turn.status === "failed") fill(this.footer, this.renderError());
    else if (this.turn.status === "completed") fill(this.footer, this.renderChoices(), this.turn.answer && this.renderThumbs());
    else {
      const isThinking = !this.turn.answer && calls.every((call) => RECEIPTS[call.status]);
      fill(this.footer, isThinking && el("div.thinking", { role: "img", "aria-label": "Thinking" }, el("i"), el("i"), el("i")));
    }
  }

  renderApproval() {
    const { waiting } = this;
    const decide = (approve) => (event) => {
      // The second click of a double click must not land on the next approval.
      if (event.detail < 2) this.chat.decide(this, approve, waiting.map((call) => call.id));
    };
    const warn = ({ warning }) => warning && el("p.warning", {}, icon("warning"), warning);
    return el(
      "div.approval",
      { role: "group", "aria-label": "Needs your approval" },
      el("p.lead", {}, icon("shield"), "Needs your approval"),
      waiting.map((call) => el("div", {}, el("h3", {}, call.title), nameRecord(call), call.summary && el("p", {}, call.summary), listValues(call), warn(call))),
      el("div.choices", {}, button("primary", "Approve", decide(true)), button("secondary", "Decline", decide(false))),
    );
  }

  renderChoices() {
    const { choices = [] } = this.turn;
    const pick = (text) => (event) => event.detail < 2 && this.chat.send(text);
    return choices.length > 0 && el("div.picks", { role: "group", "aria-label": "Choices" }, choices.map((text) => button("secondary", text, pick(text))));
  }

  renderError() {
    // Asking again after a write that may have happened could make it happen twice.
    const mayHaveWritten = this.turn.calls.some((call) => call.is_write && !["failed", "declined", "refused"].includes(call.status));
    const retry = !mayHaveWritten && button("link", "Try again", () => this.chat.send(this.turn.message));
    return el("p.error", {}, this.turn.error, " ", retry);
  }

  renderThumbs() {
    const press = () => thumbs.forEach(([value, thumb]) => thumb.setAttribute("aria-pressed", this.turn.feedback === value));
    const rate = async (value) => {
      const feedback = this.turn.feedback === value ? "" : value;
      if (await this.chat.tell("rate", { turn: this.turn.id, feedback })) this.turn.feedback = feedback;
      press();
    };
    const thumbs = Object.entries({ up: "Good answer", down: "Poor answer" }).map(([value, label]) => [
      value,
      iconButton(`quiet.${value}`, "thumb", label, () => rate(value)),
    ]);
    press();
    return el("div.thumbs", {}, thumbs.map(([, thumb]) => thumb));
  }
}

// The cards of "Needs attention" and "Known failures": one for each cause, with an example in full.

const LISTED_RESULTS = 6;

/** The little Markdown that findings use: paragraphs, `code` and [links](https://example.org). */
function prose(markdown) {
  const piece = (text, index) => {
    const [, label, address] = /^\[(.*)\]\((.*)\)$/s.exec(text) ?? [];
    if (index % 2 === 0) return linked(text);
    return address ? h("a", { href: address, rel: "noreferrer" }, prose(label)) : h("code", text.slice(1, -1));
  };
  return markdown.split(/(`[^`]+`|\[[^\]]+\]\(https?:[^)\s]+\))/).map(piece);
}

const paragraphs = (markdown) => markdown.split(/\n\s*\n/).map((text) => h("p", prose(text)));

function causeBadges({ results, known, isFailure }) {
  const news = results.filter((result) => result.tone === "regression").length;
  return [
    news > 0 && badge("regression", results.length > 1 ? count(news, "new failure") : TONES.regression),
    isFailure && results.every((result) => result.flakeRate) && badge("known", "known flake"),
    isFailure && (known ? badge("observed", "known finding") : badge("skip", "not a known finding")),
  ];
}

function causeBody(cause) {
  const others = cause.results.filter((result) => result !== cause.example);
  const item = (result) =>
    h("li", resultLink(result), " ", h("span.muted", `on ${result.target.id}`), " ", badgesOf(result));
  const inMatrix = h("a", matrixLink({ cause: cause.id }), `Show all ${number(cause.results.length)} in the matrix`);
  return [
    fieldList([
      ["Why", cause.explanation && paragraphs(cause.explanation)],
      ["Fix", cause.fix && paragraphs(cause.fix)],
    ]),
    h("div.example", resultTitle(cause.example), evidence(cause.example)),
    others.length > 0 && h("ul.others", others.slice(0, LISTED_RESULTS).map(item), h("li", inMatrix)),
  ];
}

/** The address names the open cards. While it names none, the first that needs attention is open. */
function openCards() {
  const named = stateOf("open").split(" ").filter(Boolean);
  return named.length ? named.filter((id) => id !== "none") : urgentCauses.slice(0, 1).map((cause) => cause.id);
}

function causeCards(section, listed) {
  if (!listed.length) return null;
  const [list, cards] = [h("div"), new Map()];
  const isNamed = (cause) => cause.id === stateOf("open").split(" ").at(-1);
  function follow(card, cause) {
    card.open = openCards().includes(cause.id);
    card.toggleAttribute("data-named", isNamed(cause));
    if (card.open && card.children.length === 1) fill(card, {}, [causeBody(cause)]);
    return card;
  }
  function draw(cause) {
    function toggle(event) {
      if (event.target.closest("a")) return;
      event.preventDefault();
      const others = openCards().filter((id) => id !== cause.id);
      go({ open: (card.open ? others : [...others, cause.id]).join(" ") || "none" }, { to: section });
    }
    const on = new Set(cause.results.map((result) => result.target));
    const where = on.size > 1 ? count(on.size, "target") : cause.example.target.id;
    const title = h(
      "summary.title",
      { click: toggle },
      causeBadges(cause),
      h("b.cause", prose(cause.title)),
      h("span.muted", `${count(cause.results.length, "result")} on ${where}`),
      h("a.permalink", link(section, { open: cause.id }), "Link"),
    );
    const card = h(`details.card.${cause.example.tone}`, title);
    cards.set(cause, card);
    return follow(card, cause);
  }
  const more = h("div");
  watch(["open"], () => {
    const needed = Math.max(...openCards().map((id) => listed.indexOf(causesById.get(id)) + 1), 1);
    if (needed > cards.size) replace(more, paged(section, replace(list), listed, 10, draw, needed));
    cards.forEach(follow);
  });
  return [list, more];
}

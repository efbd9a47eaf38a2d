// The opening view: the main figures, the themes, and what is happening now.

import { attentionCard } from "./alerts.js";
import { ask } from "./api.js";
import { dayChart } from "./charts.js";
import { h } from "./dom.js";
import * as format from "./format.js";
import { card, chips, loaded, nothing, tile } from "./parts.js";
import { themesCard } from "./themes.js";

export function overviewView() {
  const totals = ask("totals");
  return [
    loaded("Totals", totals, (answer) => totalsCard(answer, totals)),
    h(
      "div.columns.main-and-side",
      themesCard(),
      h(
        "div.stack",
        attentionCard(3),
        loaded("Latest visits", totals, (answer) => latest(answer, totals)),
      ),
    ),
  ];
}

function totalsCard(answer, of) {
  const {
    visits,
    all_visits: all,
    receipts,
    worth,
    money,
    tried,
    tried_and_bought: bought,
  } = answer;
  const whole = answer.product && !answer.ignores.includes("product");
  return card(
    { title: "Totals", of },
    h(
      "div.totals",
      h(
        "div.tiles",
        tile(
          "Visits",
          format.number(visits),
          whole ? `of all ${format.number(all)}` : "receipts and fittings",
        ),
        tile(
          format.worthName(money),
          format.worth(worth, money),
          `on ${format.counted(receipts, "receipt")}, before returns`,
        ),
        tried > 0 &&
          tile(
            "Tried, then bought",
            format.percent(bought / tried),
            `of ${format.number(tried)} tried`,
          ),
      ),
      answer.days.length > 1 && dayChart("Visits by day", answer.days, (day) => day.visits),
    ),
  );
}

function latest(answer, of) {
  const row = (visit) =>
    h(
      "li",
      h("span.note", `${format.moment(visit.time, visit.store)} · ${visit.store}`),
      chips(visit, answer.names),
    );
  return card(
    { title: "Latest visits", of },
    answer.latest.length
      ? h("ul.rows.stacked", answer.latest.map(row))
      : nothing(answer, "No visits", "Receipts and fittings show here as they arrive."),
  );
}

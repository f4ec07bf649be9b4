// What a campaign's variants look like under the budget that the reader has chosen.

import { figure } from "./words.js";

const NO_PICK = {
  id: null,
  candidate: null,
  title: "No variant to recommend",
  verdict: "No variant that was measured meets this budget.",
  headline: "",
  findings: [],
};

export class UnderBudget {
  /** `view` is what view.py makes, and `variants` has its rows by id. `given` is undefined until the reader sets one. */
  constructor(view, variants, given) {
    const choice = given === undefined ? view.choice : null;
    // A budget of null allows any error.
    const budget = given ?? (choice ?? view.goal).budget;
    Object.assign(this, { view, variants, budget, isOwn: budget === view.goal.budget });
    this.pick = this.isOwn ? view.ownPick : (view.picks.findLast((pick) => this.meets(pick.from)) ?? NO_PICK);
    // What the page leads with, and opens.
    this.lead = choice ?? this.pick;
  }

  /** The same as headline.py gives under the campaign's own budget. */
  aboutBudget(error) {
    if (this.budget === null) return "no budget";
    return `budget ${figure(this.budget)}: ${this.meets(error) ? "met" : "missed"}`;
  }

  meets(error) {
    if (error === null) return false;
    if (this.budget === null) return true;
    return this.view.goal.isFloor ? error >= this.budget : error <= this.budget;
  }

  /** Whether it meets the budget on the campaign's own inputs, and not on others. */
  isUnsafe(variant) {
    const missesElsewhere = variant.worstError !== null && !this.meets(variant.worstError);
    return this.meets(variant.error) && (variant.failsElsewhere || missesElsewhere);
  }

  /** The same as tags.py gives under the campaign's own budget. */
  tags(variant) {
    const { isTimed, smallest } = this.view;
    const isPicked = variant.id === this.pick.id;
    const holds = variant.isProvable && this.budget !== null && this.meets(variant.worstError);
    const applies = {
      best: isTimed && isPicked,
      candidate: variant.id === this.pick.candidate,
      smallest: isTimed ? this.isOwn && variant.id === smallest && !isPicked : isPicked,
      proven: isTimed && holds,
      checked: !isTimed && holds,
      "fails on other inputs": this.isUnsafe(variant),
      "over budget": !variant.failure && !this.meets(variant.error),
    };
    const failure = variant.failure ? [variant.failure] : [];
    return [...failure, ...Object.keys(applies).filter((tag) => applies[tag]), ...variant.remarks];
  }
}

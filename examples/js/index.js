// Adds a PodDisruptionBudget beside every Deployment that has several replicas.
//
// In this folder: `npm install`, then `kfx transformer test`.

import { log } from "kfx:transformer/host@1.0.0";

/** @import { Items } from "kfx:transformer/resources@1.0.0" */
/** @typedef {{id: number, kind: string, name: string, namespace: ?string, writable: boolean}} Entry */

const DESCRIPTION = {
  name: "disruption-budget",
  version: "0.1.0",
  summary: "Keeps replicated Deployments up while nodes are drained",
  settings: {
    type: "object",
    properties: {
      maxUnavailable: { description: "Pods that may be down.", type: "integer", default: 1 },
    },
  },
};

/**
 * @param {Items} items
 * @param {Entry} deployment
 * @param {number} maxUnavailable
 * @returns {void}
 */
function protect(items, { id, name, namespace }, maxUnavailable) {
  /** @type {{replicas?: number, selector?: object}} */
  const { replicas = 1, selector } = JSON.parse(items.get(id, "/spec") ?? "{}");
  if (!selector) {
    log("error", "has no selector", id);
  } else if (replicas > 1) {
    const budget = {
      apiVersion: "policy/v1",
      kind: "PodDisruptionBudget",
      metadata: { name, namespace: namespace ?? undefined },
      spec: { maxUnavailable, selector },
    };
    items.add(JSON.stringify(budget), id);
  }
}

export const guest = {
  /** @returns {string} */
  describe() {
    return JSON.stringify(DESCRIPTION);
  },

  /**
   * @param {string} settings
   * @param {Items} items
   * @returns {void}
   */
  transform(settings, items) {
    /** @type {{maxUnavailable?: number}} */
    const { maxUnavailable = 1 } = JSON.parse(settings);
    /** @type {Entry[]} */
    const entries = JSON.parse(items.entries());
    const budgets = entries.filter((entry) => entry.kind === "PodDisruptionBudget");
    const covered = new Set(budgets.map(({ namespace, name }) => `${namespace}/${name}`));
    for (const entry of entries) {
      const isCovered = covered.has(`${entry.namespace}/${entry.name}`);
      if (entry.writable && entry.kind === "Deployment" && !isCovered) {
        protect(items, entry, maxUnavailable);
      }
    }
  },
};

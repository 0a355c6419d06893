// A kfx transformer. vendor/kfx/wit/transformer.wit documents the interface.

/** @import { Items } from "kfx:transformer/resources@1.0.0" */

const DESCRIPTION = {
  name: "{{name}}",
  version: "0.1.0",
  summary: "Labels every object with its team",
  settings: {
    type: "object",
    properties: {
      team: { description: "Who owns these objects.", type: "string", default: "platform" },
    },
  },
};

// In a JSON pointer, the `/` of example.com/team is written `~1`.
const LABEL = "/metadata/labels/example.com~1team";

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
    /** @type {{team?: string}} */
    const { team = "platform" } = JSON.parse(settings);
    /** @type {{id: number, writable: boolean}[]} */
    const entries = JSON.parse(items.entries());
    for (const { id } of entries.filter((entry) => entry.writable)) {
      items.set(id, LABEL, JSON.stringify(team));
    }
  },
};

const css = require("@eslint/css").default;
const js = require("@eslint/js");

module.exports = [
  {
    files: ["page.js"],
    ...js.configs.recommended,
    languageOptions: { sourceType: "script", globals: { document: "readonly" } },
  },
  { files: ["page.css"], language: "css/css", ...css.configs.recommended },
];

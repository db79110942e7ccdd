import js from "@eslint/js";
import { defineConfig, globalIgnores } from "eslint/config";
import globals from "globals";
import typescript from "typescript-eslint";

const pages = "internal/playground/assets/**";

export default defineConfig(
  globalIgnores([".cache/", "bin/", "dist/", "**/.venv/"]),
  js.configs.recommended,
  { rules: { eqeqeq: "error", "no-var": "error", "prefer-const": "error" } },
  { files: ["**/*.{ts,mts,cts}"], extends: [typescript.configs.recommended] },
  { ignores: [pages], languageOptions: { globals: globals.node } },
  {
    files: [pages + "/*.js"],
    languageOptions: { globals: globals.browser },
    rules: {
      "no-restricted-properties": [
        "error",
        ...["innerHTML", "outerHTML", "insertAdjacentHTML", "setHTMLUnsafe"].map((property) => ({
          property,
          message: "Text stays text: build nodes with el().",
        })),
      ],
    },
  },
);

// Starts `scribble-check lsp`, which does all the checking.

const { workspace } = require("vscode");
const { LanguageClient } = require("vscode-languageclient/node");

const LANGUAGES = ["scribble", "csp", "stl", "norms", "python"];

let client;

exports.activate = async () => {
  const command = workspace.getConfiguration("scribble-check").get("path");
  const documentSelector = LANGUAGES.map((language) => ({ scheme: "file", language }));
  // Standard input and output are the default. Naming that transport would add `--stdio` to the arguments.
  client = new LanguageClient("scribble-check", "scribble-check", { command, args: ["lsp"] }, { documentSelector });
  await client.start();
};

exports.deactivate = () => (client?.isRunning() ? client.stop() : undefined);

// Starts `rolegate lsp`. The server does the rest, and the client library registers its commands.

import { homedir } from "node:os";
import { type ExtensionContext, window, workspace } from "vscode";
import { LanguageClient } from "vscode-languageclient/node";

let client: LanguageClient | undefined;
/** Starts and stops happen one after another. */
let settled: Promise<void> = Promise.resolve();

export function activate(context: ExtensionContext): Promise<void> {
  const watcher = workspace.onDidChangeConfiguration((change) => {
    if (change.affectsConfiguration("rolegate")) {
      settled = settled.then(stop).then(start);
    }
  });
  context.subscriptions.push(watcher);
  settled = start();
  return settled;
}

export function deactivate(): Promise<void> {
  return settled.then(stop);
}

async function start(): Promise<void> {
  // Both settings have the scope `machine`, so a workspace can set neither.
  const settings = workspace.getConfiguration("rolegate");
  const command = settings.get("path", "rolegate");
  client = new LanguageClient(
    "rolegate",
    // Started in the workspace, a relative path could name one of its files.
    { command, args: ["lsp"], options: { cwd: homedir() } },
    {
      documentSelector: [{ scheme: "file" }],
      initializationOptions: { reviewOnSave: settings.get("reviewOnSave", false) },
      middleware: {
        executeCommand: (name, given, next) => next(name, given.length > 0 ? given : activeFile()),
      },
    },
  );
  try {
    await client.start();
  } catch {
    void window.showErrorMessage(`Could not start ${command}. Install rolegate, or set rolegate.path.`);
  }
}

async function stop(): Promise<void> {
  if (client?.isRunning()) {
    await client.dispose();
  }
}

function activeFile(): string[] {
  const uri = window.activeTextEditor?.document.uri;
  return uri?.scheme === "file" ? [uri.toString()] : [];
}

// How each host spells an entry. The dialects in config/ read these formats, and this table writes them.
import type { JsonObject } from "../base/json.js";
import { CLAUDE_CODE, OPENCODE } from "../config/hosts.js";

export interface Format {
  /** What a local entry has besides `command`, `args` and `env`. */
  local?: JsonObject;
  /** Absent where the host runs only local servers. */
  remote?(url: string, isSse: boolean): JsonObject | undefined;
  /** Undefined for a variable that the host cannot spell. */
  variable?(name: string, fallback: string | undefined): string | undefined;
  file?(path: string): string;
  /** Its variable for the folder that is open. */
  workspace?: string;
  /** The variables that say where its files are. */
  locatedBy?: string[];
  /** Our fields that it has too, by its names for them. A name may have one dot. */
  keys?: Record<string, string>;
  /** Its key for a call's time limit, and how many milliseconds its unit has. */
  timeout?: [key: string, unit: number];
  /** Its key for `oauth.scope`, where that is a list. */
  scopes?: string;
  /** What it needs for an entry to be switched off. */
  off?: JsonObject;
}

const shellStyle: Format["variable"] = (name, fallback) =>
  fallback === undefined ? `\${${name}}` : `\${${name}:-${fallback}}`;
const editorStyle: Format["variable"] = (name, fallback) => (fallback === undefined ? `\${env:${name}}` : undefined);
const typed =
  (http: string): Format["remote"] =>
  (url, isSse) => ({ type: isSse ? "sse" : http, url });
const bare: Format["remote"] = (url) => ({ url });
const WORKSPACE_FOLDER = `\${workspaceFolder}`;
const STDIO = { type: "stdio" };
const DISABLED = { disabled: true };
const NOT_ENABLED = { enabled: false };
const same = (...keys: string[]) => Object.fromEntries(keys.map((key) => [key, key]));

const FORMATS: Record<string, Format> = {
  [OPENCODE]: {
    local: { type: "local" },
    remote: (url) => ({ type: "remote", url }),
    variable: (name, fallback) => (fallback === undefined ? `{env:${name}}` : undefined),
    file: (path) => `{file:${path}}`,
    keys: {
      ...same("cwd", "environment", "oauth", "oauth.clientId", "oauth.clientSecret", "oauth.scope"),
      ...same("oauth.callbackPort", "oauth.redirectUri"),
    },
    timeout: ["timeout", 1],
    off: NOT_ENABLED,
  },
  [CLAUDE_CODE]: {
    local: STDIO,
    remote: typed("http"),
    variable: shellStyle,
    workspace: `\${CLAUDE_PROJECT_DIR}`,
    keys: {
      ...same("headersHelper", "oauth.clientId", "oauth.callbackPort", "oauth.authServerMetadataUrl"),
      "oauth.scope": "oauth.scopes",
    },
    timeout: ["timeout", 1],
  },
  "claude-desktop": {},
  cursor: {
    remote: bare,
    variable: editorStyle,
    workspace: WORKSPACE_FOLDER,
    keys: { envFile: "envFile", "oauth.clientId": "auth.CLIENT_ID", "oauth.clientSecret": "auth.CLIENT_SECRET" },
    scopes: "auth.scopes",
  },
  vscode: {
    local: STDIO,
    remote: typed("http"),
    variable: editorStyle,
    workspace: WORKSPACE_FOLDER,
    keys: same("cwd", "envFile"),
  },
  codex: {
    remote: (url, isSse) => (isSse ? undefined : { url }),
    locatedBy: ["CODEX_HOME"],
    keys: {
      cwd: "cwd",
      headers: "http_headers",
      includeTools: "enabled_tools",
      excludeTools: "disabled_tools",
      "oauth.clientId": "oauth.client_id",
      "oauth.resource": "oauth_resource",
    },
    timeout: ["tool_timeout_sec", 1000],
    scopes: "scopes",
    off: NOT_ENABLED,
  },
  gemini: {
    remote: typed("http"),
    variable: shellStyle,
    locatedBy: ["GEMINI_CLI_HOME"],
    keys: {
      ...same("cwd", "description", "includeTools", "excludeTools"),
      ...same("oauth.clientId", "oauth.clientSecret", "oauth.redirectUri"),
    },
    timeout: ["timeout", 1],
    scopes: "oauth.scopes",
  },
  windsurf: {
    remote: (serverUrl) => ({ serverUrl }),
    variable: editorStyle,
    file: (path) => `\${file:${path}}`,
    keys: { excludeTools: "disabledTools" },
    off: DISABLED,
  },
  zed: { remote: bare, timeout: ["timeout", 1000], off: NOT_ENABLED },
  cline: {
    remote: typed("streamableHttp"),
    variable: editorStyle,
    locatedBy: ["CLINE_MCP_SETTINGS_PATH"],
    keys: same("cwd"),
    timeout: ["timeout", 1000],
    off: DISABLED,
  },
  copilot: {
    local: STDIO,
    remote: typed("http"),
    variable: shellStyle,
    locatedBy: ["COPILOT_HOME"],
    keys: { cwd: "cwd", includeTools: "tools", "oauth.clientId": "oauthClientId" },
    timeout: ["timeout", 1],
  },
  kiro: {
    remote: bare,
    variable: (name, fallback) => (fallback === undefined ? `\${${name}}` : undefined),
    keys: { excludeTools: "disabledTools" },
    timeout: ["timeout", 1],
    scopes: "oauthScopes",
    off: DISABLED,
  },
  roo: {
    remote: typed("streamable-http"),
    variable: editorStyle,
    workspace: WORKSPACE_FOLDER,
    keys: { cwd: "cwd", excludeTools: "disabledTools" },
    timeout: ["timeout", 1000],
    off: DISABLED,
  },
  "amazon-q": {
    remote: (url, isSse) => (isSse ? undefined : { type: "http", url }),
    variable: editorStyle,
    timeout: ["timeout", 1],
    scopes: "oauthScopes",
    off: DISABLED,
  },
};

export function formatOf(host: string): Format {
  const format = FORMATS[host];
  if (!format) throw new Error(`The host ${host} has no format.`);
  return format;
}

/** In any host, the keys that say what to start or reach. An entry's other keys are the host's own settings. */
const CONNECTION_KEY =
  /^(type|transport(Type)?|command|args|cwd|env(ironment|File|_vars)?|(http|server)?url|(env_)?(http_)?headers(_?helper)?|bearer_token\w*|o?auth|oauth\w+|scopes)$/i;

export function connectionOf(written: JsonObject): JsonObject {
  return Object.fromEntries(Object.entries(written).filter(([key]) => CONNECTION_KEY.test(key)));
}

export function settingsOf(written: JsonObject): JsonObject {
  return Object.fromEntries(Object.entries(written).filter(([key]) => !CONNECTION_KEY.test(key)));
}

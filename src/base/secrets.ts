/** Token formats that their issuers made recognisable. */
const TOKEN_SHAPES = [
  /gh[pousr]_[A-Za-z0-9]{20,}|github_pat_\w{20,}/,
  /glpat-[\w-]{16,}/,
  /sk-[\w-]{20,}|[sr]k_(?:live|test)_\w{16,}/,
  /xox[abcdeprs]-[\w-]{10,}|xapp-\d-[\w-]{20,}/,
  /T[A-Z0-9]{8,12}\/B[A-Z0-9]{8,12}\/[A-Za-z0-9]{24}/,
  /\d{8,10}:AA[\w-]{33}/,
  /SG\.[\w-]{22}\.[\w-]{43}/,
  /(?:glsa|figd|gsk|shpat|do[por]_v1|dckr_pat|sb_secret|whsec)_[\w-]{24,}|hvs\.[\w-]{24,}/,
  /(?:fc-|dapi)[a-f0-9]{32}|ATATT3[\w=-]{40,}|GOCSPX-[\w-]{24,}|pypi-AgE[\w-]{40,}/,
  /(?:AKIA|ASIA)[A-Z0-9]{16}/,
  /AIza[\w-]{30,}/,
  /(?:npm|hf|ntn|sbp|lin_api|sntry[su])_[A-Za-z0-9]{24,}/,
  /(?:ctx7sk|tvly|pplx)-[\w-]{20,}/,
  /eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]{8,}/,
  /-----BEGIN [A-Z ]{0,20}PRIVATE KEY-----[^-]*/,
];

export function tokenShapes(): RegExp {
  return new RegExp(`(?<![\\w-])(?:${TOKEN_SHAPES.map((shape) => shape.source).join("|")})`, "g");
}

const SECRET_WORD =
  /(?:^|_)(?:\w*token|(?:api|access|auth|bearer)_?tokens|\w*secrets?|\w*passwords?|passwd|passphrase|pass|pwd?|pat|(?:api|access|private)?key|(?:api|access|private)_?keys|auth|authorization|bearer|credentials?|creds|cookie|signature|sig)(?:_|$)/;
const ABOUT_A_SECRET =
  /_(?:file|path|dir|url|uri|endpoint|id|name|type|mode|method|header|env|var|limit|count|ttl|enabled|provider|prefix)$|^(?:max|no|use|public|project|sort|primary|cache)_|^pwd$/;

/** Whether a variable, header, flag or parameter of this name holds a secret. */
export function isSecretName(name: string): boolean {
  const words = snakeCase(name);
  return SECRET_WORD.test(words) && !ABOUT_A_SECRET.test(words);
}

/** The start of a name or a phrase, in one spelling. */
export function snakeCase(name: string): string {
  return name
    .slice(0, 128)
    .replace(/([a-z])([A-Z])/g, "$1_$2")
    .toLowerCase()
    .replace(/[^a-z0-9]+/g, "_")
    .replace(/^_/, "");
}

//! What a file's path says about it.

const LOCK_FILES: &str = "Cargo.lock package-lock.json npm-shrinkwrap.json yarn.lock pnpm-lock.yaml bun.lock deno.lock \
    go.sum go.work.sum poetry.lock uv.lock pdm.lock Pipfile.lock pixi.lock Gemfile.lock composer.lock mix.lock \
    pubspec.lock Podfile.lock Package.resolved packages.lock.json gradle.lockfile flake.lock .terraform.lock.hcl";

const RISKY_WORDS: &str = "auth login password passwd token secret credential session crypt permission payment billing";

/// Each language, and its extensions.
const LANGUAGES: [(&str, &str); 15] = [
    ("C", "c h cc cpp cxx hh hpp hxx"),
    ("C#", "cs"),
    ("Go", "go"),
    ("Java", "java"),
    ("JavaScript", "js jsx mjs cjs ts tsx mts cts vue svelte"),
    ("Kotlin", "kt kts"),
    ("PHP", "php"),
    ("PowerShell", "ps1 psm1"),
    ("Python", "py pyi"),
    ("Ruby", "rb rake"),
    ("Rust", "rs"),
    ("Shell", "sh bash zsh"),
    ("SQL", "sql"),
    ("Swift", "swift"),
    ("YAML", "yml yaml"),
];

/// What is run too, though the scan has no batch for it.
const OTHER_CODE: &str = "bat cmd cmake css dart ex exs gradle groovy hs htm html lua mk pl pm r scala tf";
const BUILD_FILES: &str = "Makefile makefile GNUmakefile Dockerfile Containerfile Jenkinsfile Rakefile Gemfile \
    Vagrantfile justfile Justfile";

pub fn is_among(word: &str, words: &str) -> bool {
    words.split_whitespace().any(|one| one == word)
}

pub fn folder(path: &str) -> &str {
    path.rsplit_once('/').map_or("", |(folder, _)| folder)
}

fn name(path: &str) -> &str {
    path.rsplit_once('/').map_or(path, |(_, name)| name)
}

pub fn extension(path: &str) -> String {
    name(path).rsplit_once('.').map_or("", |(_, extension)| extension).to_ascii_lowercase()
}

pub fn language(path: &str) -> Option<&'static str> {
    let extension = extension(path);
    LANGUAGES.iter().find(|(_, extensions)| is_among(&extension, extensions)).map(|(language, _)| *language)
}

pub fn is_code(path: &str) -> bool {
    language(path).is_some() || is_among(&extension(path), OTHER_CODE) || is_among(name(path), BUILD_FILES)
}

pub fn is_lock_file(path: &str) -> bool {
    is_among(name(path), LOCK_FILES)
}

pub fn is_document(path: &str) -> bool {
    let is_notice = is_among(stem(path), "README LICENSE COPYING NOTICE CHANGELOG AUTHORS");
    is_among(&extension(path), "md markdown rst adoc") || (is_notice && matches!(&*extension(path), "" | "txt"))
}

pub fn is_test(path: &str) -> bool {
    let in_test_folder = folder(path).split('/').any(|part| is_among(part, "test tests __tests__ testdata"));
    let is_named_so = tested_stem(path).is_some() || name(path).contains(".test.") || name(path).contains(".spec.");
    // `integration_test.yml` is a workflow, and runs with the repository's secrets.
    in_test_folder || (is_named_so && language(path) != Some("YAML"))
}

pub fn is_risky(path: &str, more_words: &[String]) -> bool {
    let path = path.to_lowercase();
    let mut words = RISKY_WORDS.split(' ').chain(more_words.iter().map(String::as_str));
    words.any(|word| !word.is_empty() && path.contains(&word.to_lowercase()))
}

pub fn looks_secret(path: &str) -> bool {
    let path = &original(path);
    let name_of_folder = name(folder(path));
    let (name, extension) = (name(path).to_ascii_lowercase(), extension(path));
    if is_among(&extension, "example sample template pub") {
        return false;
    }
    let is_data = language(path).is_none_or(|language| language == "YAML" || language == "Shell") && !is_document(path);
    let names_a_secret =
        ["secret", "credential", "service-account", "service_account"].iter().any(|word| name.contains(word));
    [".env", "id_rsa", "id_dsa", "id_ecdsa", "id_ed25519"].iter().any(|start| name.starts_with(start))
        || is_among(&extension, "env pem key p8 p12 pfx ppk jks keystore kdbx token tfvars tfstate kubeconfig")
        || is_among(&name, ".netrc .npmrc .pypirc .pgpass .htpasswd .dockercfg .dev.vars auth.json token.json")
        || is_among(&name, "_netrc kubeconfig")
        || ["_rsa", "_ecdsa", "_ed25519", ".tfvars.json"].iter().any(|end| name.ends_with(end))
        || folder(path).split('/').any(|part| is_among(part, ".ssh .aws .gnupg .kube .docker .secrets"))
        || (is_data && (names_a_secret || name_of_folder == "secrets"))
}

/// The file that a backup, or an editor's spare copy, was made from.
fn original(path: &str) -> String {
    let mut name = name(path).trim_matches(['#', '~']);
    while let Some((rest, _)) =
        name.rsplit_once('.').filter(|(_, ending)| is_among(ending, "bak backup old orig save swp tmp"))
    {
        name = rest;
    }
    format!("{}/{name}", folder(path))
}

/// What related files have in common: a source, its header and its tests, or one text in several languages.
pub fn subject(path: &str) -> String {
    let stem = tested_stem(path).unwrap_or(stem(path));
    let stem = if extension(path) == "properties" { stem.split('_').next().unwrap_or(stem) } else { stem };
    // These names say nothing by themselves.
    if stem.is_empty() || is_among(stem, "mod lib main index __init__ README Cargo package") {
        return name(folder(path)).to_lowercase();
    }
    stem.strip_suffix("Impl").unwrap_or(stem).to_lowercase()
}

fn stem(path: &str) -> &str {
    name(path).split('.').next().unwrap_or_default()
}

fn tested_stem(path: &str) -> Option<&str> {
    let stem = stem(path);
    let without_suffix = || ["_test", "_spec", "Tests", "Test"].iter().find_map(|suffix| stem.strip_suffix(suffix));
    stem.strip_prefix("test_").or_else(without_suffix)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn related_files_share_a_subject() {
        for path in [
            "src/cart.c",
            "include/cart.h",
            "tests/test_cart.py",
            "CartTest.java",
            "cart/mod.rs",
            "cart.spec.ts",
            "cart_zh_CN.properties",
        ] {
            assert_eq!(subject(path), "cart", "{path}");
        }
    }

    #[test]
    fn secrets_are_told_from_the_code_that_handles_them() {
        for path in
            [".env", "api/.env.local", "prod.env", "tls/server.KEY", "id_ed25519", "secrets.yaml", ".aws/config"]
        {
            assert!(looks_secret(path), "{path}");
        }
        let copies = "terraform.tfstate.backup server.pem.bak prod.env.old key.pem~ #.env# .pypirc.bak";
        let others = "a.tfvars.json _netrc kubeconfig deploy_rsa secrets/db.txt";
        for path in copies.split(' ').chain(others.split(' ')) {
            assert!(looks_secret(path), "{path}");
        }
        for path in [
            "secrets/mod.rs",
            "notes.old",
            "sign_rsa.c",
            ".env.example",
            "id_ed25519.pub",
            "src/secrets.rs",
            "docs/credentials.md",
            "keyboard.json",
        ] {
            assert!(!looks_secret(path), "{path}");
        }
    }

    #[test]
    fn files_that_are_run_are_not_documents() {
        assert!(is_document("docs/guide.md") && is_document("LICENSE"));
        assert!(!is_document("requirements.txt") && !is_document("docs/conf.py") && !is_document("README.sh"));
        assert!(is_test("cart_test.go") && !is_test(".github/workflows/integration_test.yml"));
    }
}

//! The JVM, its build tools and the version managers, with the user's settings and without their secrets.

use std::os::unix::fs::symlink;

use rolegate::sandbox::Purpose;

use crate::rig::{Rig, TASK, save, save_script, sh};

const SECRET: &str = "canary-41d9";

#[tokio::test]
async fn the_jvm_takes_the_proxy_and_prints_nothing_of_it() {
    let rig = Rig::new();
    let source = r#"class Way { public static void main(String[] hosts) {
        for (String host : hosts) System.out.println(java.net.ProxySelector.getDefault().select(java.net.URI.create(host)));
    } }"#;
    rig.world.commit(&[("Way.java", source)]);
    let said = sh(&rig.worktree().await, "java Way.java https://jars.invalid http://localhost:8080").await;
    let ways = Vec::from_iter(said.lines());
    assert!(matches!(ways[..], [outside, "[DIRECT]"] if outside.starts_with("[HTTP @ 127.0.0.1")), "{said}");
}

#[tokio::test]
async fn maven_keeps_its_mirrors_and_loses_its_logins() {
    let mut rig = Rig::new();
    let home = rig.world.home.clone();
    let settings = format!(
        "<settings xmlns='http://maven.apache.org/SETTINGS/1.0.0'><!-- {SECRET} -->
        <servers><server><id>m</id><password>{SECRET}</password></server></servers>
        <proxies><proxy><host>own.test</host><password>{SECRET}</password></proxy></proxies>
        <mirrors><mirror><id>m</id><url>https://me:{SECRET}@m.test/a&amp;b</url><password>{SECRET}</password></mirror></mirrors>
        <profiles><profile><id>p</id><properties><a.repository.url>{SECRET}</a.repository.url></properties>
        <repositories><repository><url>file://${{user.home}}/our%20jars</url></repository></repositories>
        </profile></profiles></settings>"
    );
    save(&home.join(".m2/settings.xml"), &settings);
    save(&home.join("our jars/a.jar"), "");
    let maven = home.join(".sdkman/candidates/maven");
    save(&maven.join("3.9/conf/settings.xml"), &settings);
    save_script(&maven.join("3.9/bin/mvn"), "cat $(dirname $0)/../conf/settings.xml");
    symlink(maven.join("3.9"), maven.join("current")).unwrap();
    rig.world.env.insert("PATH".into(), format!("{}/current/bin:{}", maven.display(), rig.world.env["PATH"]));
    let workspace = rig.worktree().await;
    for copy in [sh(&workspace, "cat ~/.m2/settings.xml").await, sh(&workspace, "mvn").await] {
        assert!(copy.contains("<mirror><id>m</id><url>https://m.test/a&amp;b</url></mirror>"), "{copy}");
        assert!(copy.contains("<host>127.0.0.1</host>") && !copy.contains("own.test"), "{copy}");
    }
    sh(&workspace, &format!("ls '{0}/our jars/a.jar' && ! grep -r {SECRET} {0} ~", home.display())).await;
}

#[tokio::test]
async fn the_logins_within_an_installation_of_gradle_or_dotnet_stay_outside() {
    let mut rig = Rig::new();
    let home = rig.world.home.clone();
    let gradle = ".sdkman/candidates/gradle/9.0";
    for path in
        [&format!("{gradle}/init.d/company.gradle"), &format!("{gradle}/gradle.properties"), ".dotnet/corefx/my/a.pfx"]
    {
        save(&home.join(path), &format!("password={SECRET}"));
    }
    save_script(&home.join(gradle).join("bin/gradle"), "true");
    save_script(&home.join(".dotnet/dotnet"), "true");
    let path = format!("{0}/{gradle}/bin:{0}/.dotnet:{1}", home.display(), rig.world.env["PATH"]);
    rig.world.env.insert("PATH".into(), path);
    sh(&rig.worktree().await, &format!("gradle && dotnet && ! grep -r {SECRET} {}", home.display())).await;
}

#[tokio::test]
async fn gradle_nuget_bun_and_bundler_keep_their_mirrors_and_lose_their_logins() {
    let rig = Rig::new();
    let login = format!("credentials {{ password = '{SECRET}' }}");
    for (path, text) in [
        (
            ".gradle/init.gradle",
            format!("def ONE = 'https://one.test'\nmaven {{ {login}\n url ONE }} // maven('https://{SECRET}')"),
        ),
        (
            ".gradle/init.d/a.gradle.kts",
            format!("maven(\"https://me:{SECRET}@two.test\")\nval hook = \"https://{SECRET}\""),
        ),
        (".gradle/gradle.properties", format!("token={SECRET}\nsystemProp.https.proxyPassword={SECRET}")),
        (
            ".bunfig.toml",
            format!(
                "[install]\nregistry = {{ url = 'https://three.test', token = '{SECRET}' }}\nscopes.a.token = '{SECRET}'"
            ),
        ),
        (
            ".bundle/config",
            format!("---\nBUNDLE_MIRROR__ALL: \"https://four.test\"\nBUNDLE_GEMS__TEST: \"me:{SECRET}\""),
        ),
        (
            ".nuget/NuGet/NuGet.Config",
            format!(
                "<configuration><packageSources><add key='a' value='https://five.test'/></packageSources><apikeys><add value='{SECRET}'/></apikeys></configuration>"
            ),
        ),
    ] {
        save(&rig.world.home.join(path), &text);
    }
    let look = format!(r"! grep -r {SECRET} ~ && grep -rhoE 'https://\w+\.test' ~ | cut -c9- | sort | xargs");
    assert_eq!(sh(&rig.worktree().await, &look).await, "five.test four.test one.test three.test two.test");
}

#[tokio::test]
async fn a_trust_store_comes_along_and_a_key_store_does_not() {
    let mut rig = Rig::new();
    let (trusted, keys) = (rig.world.home.join("trusted.jks"), rig.world.home.join("keys.jks"));
    save(&trusted, "authority");
    save(&keys, SECRET);
    let (trust, keys) = (format!("-Djavax.net.ssl.trustStore={}", trusted.display()), keys.display());
    rig.world
        .env
        .insert("MAVEN_OPTS".into(), format!("-Dtoken={SECRET} {trust} -Djavax.net.ssl.trustStorePassword={SECRET}"));
    rig.world
        .env
        .insert("JAVA_OPTS".into(), format!("-Djavax.net.ssl.keyStore={keys} -Djavax.net.ssl.trustStore={keys}"));
    let look = format!("test ! -e {keys} && echo $MAVEN_OPTS $JAVA_OPTS $(cat {})", trusted.display());
    assert_eq!(sh(&rig.worktree().await, &look).await, format!("{trust} authority"));
}

#[tokio::test]
async fn the_shims_of_mise_come_first_and_see_the_users_versions_alone() {
    let mut rig = Rig::new();
    let (home, data) = (rig.world.home.clone(), rig.world.home.join(".local/share/mise"));
    save_script(&home.join("apart/mise"), "ls $MISE_DATA_DIR/installs; cat ~/.config/mise/config.toml");
    save_script(&data.join("installs/tool/1/bin/tool"), "echo activated");
    std::fs::create_dir(data.join("shims")).unwrap();
    symlink(home.join("apart/mise"), data.join("shims/tool")).unwrap();
    let config = format!(
        "env.KEY = '{SECRET}'\n[tools]\n'go:a.b' = '2'\ntool = {{ version = '1', install_env.KEY = '{SECRET}' }}"
    );
    save(&home.join(".config/mise/config.toml"), &config);
    rig.world.env.insert("PATH".into(), format!("{}/installs/tool/1/bin:{}", data.display(), rig.world.env["PATH"]));
    let said = sh(&rig.worktree().await, "tool").await;
    let copy: toml::Table = said.strip_prefix("tool\n").unwrap().parse().unwrap();
    assert_eq!(copy, "tools = { 'go:a.b' = '2', tool.version = '1' }".parse().unwrap());
}

#[tokio::test]
async fn gradles_downloads_are_handed_on_and_its_results_are_not() {
    let mut rig = Rig::new();
    rig.recipe.setup = vec!["mkdir -p ~/.gradle/caches/{modules-2,build-cache-1}/a".into()];
    rig.prepare().await;
    assert_eq!(sh(&rig.checkout(TASK, &rig.head(), Purpose::Checks).await, "ls ~/.gradle/caches").await, "modules-2");
}

//! The settings of Maven and NuGet.

use std::path::Path;

use roxmltree::{Document, Node};

use super::{FilteredSettings, as_step, without_logins};
use crate::sandbox::policy::SettingsFile;

/// The listed elements below the root, written anew, so that no comment comes along.
pub fn filter(file: &SettingsFile, source: &str, home: &Path) -> FilteredSettings {
    let mut copy = FilteredSettings::default();
    if let Ok(document) = Document::parse(source.trim_start()) {
        copy.text = Filter { file, home: &home.to_string_lossy() }.children(document.root_element(), "", &mut copy);
    }
    copy
}

struct Filter<'a> {
    file: &'a SettingsFile,
    home: &'a str,
}

impl Filter<'_> {
    fn children(&self, parent: Node<'_, '_>, above: &str, copy: &mut FilteredSettings) -> String {
        let mut kept = String::new();
        for element in parent.children().filter(Node::is_element) {
            let name = element.tag_name().name();
            let key = format!("{above}{}", as_step(name));
            let (mut attributes, mut content) = (String::new(), self.children(element, &format!("{key}."), copy));
            if self.file.keeps(&key) {
                for attribute in element.attributes() {
                    let value = self.value(attribute.name(), attribute.value(), copy);
                    attributes += &format!(" {}=\"{value}\"", attribute.name());
                }
                let text: String = element.children().filter(Node::is_text).filter_map(|text| text.text()).collect();
                content += &self.value(name, text.trim(), copy);
            } else if content.is_empty() {
                continue;
            }
            kept += &format!("<{name}{attributes}>{content}</{name}>");
        }
        kept
    }

    fn value(&self, name: &str, text: &str, copy: &mut FilteredSettings) -> String {
        let text = without_logins(text).replace("${user.home}", self.home).replace("${env.HOME}", self.home);
        if matches!(name, "url" | "value") {
            copy.note_repository(&text);
        }
        text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;")
    }
}

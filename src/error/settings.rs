errors! { Settings(SettingsError) {
    Placeholder => Wrong, "", "";
} }

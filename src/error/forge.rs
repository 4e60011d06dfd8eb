errors! { Forge(ForgeError) {
    Placeholder => Wrong, "", "";
} }

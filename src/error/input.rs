errors! { Input(InputError) {
    Placeholder => Wrong, "", "";
} }

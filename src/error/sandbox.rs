errors! { Sandbox(SandboxError) {
    Placeholder => Wrong, "", "";
} }

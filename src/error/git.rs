errors! { Git(GitError) {
    Placeholder => Wrong, "", "";
} }

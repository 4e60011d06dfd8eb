errors! { Task(TaskError) {
    Placeholder => Wrong, "", "";
} }

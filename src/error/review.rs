errors! { Review(ReviewError) {
    Placeholder => Wrong, "", "";
} }

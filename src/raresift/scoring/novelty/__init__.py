"""What a row shows that earlier rows did not."""

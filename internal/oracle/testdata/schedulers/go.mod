module schedulers

go 1.21

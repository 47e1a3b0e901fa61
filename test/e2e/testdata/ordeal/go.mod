module ordeal

go 1.21

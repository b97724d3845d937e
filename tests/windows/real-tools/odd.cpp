bool is_even(int n);

bool is_odd(int n) { return n != 0 && is_even(n - 1); }

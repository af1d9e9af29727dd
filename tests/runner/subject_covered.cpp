// Compiled for coverage. Only its code shows how much of the word is right.
namespace subject {

bool opens_the_safe(int (*next_letter)(void*), void* source) {
    volatile int right = 0;
    if (next_letter(source) == 3) {
        right = 1;
        if (next_letter(source) == 14) {
            right = 2;
            if (next_letter(source) == 15) {
                right = 3;
                if (next_letter(source) == 9) {
                    right = 4;
                    right = next_letter(source) == 2 ? 5 : 4;
                }
            }
        }
    }
    return right == 5;
}

}  // namespace subject

// Numbers as text, as the host's JSON library writes them. A double comes as its bits, since some
// devices have no doubles. A function may write to all of the 24 bytes that a number can take,
// and up to a word past its end.
//
// The shortest decimal is found by Giulietti's method, Schubfach. Take the highest power of ten
// that is no wider than the interval of the reals which round to the double. That interval holds
// at least one multiple of the power, and at most one of the next.

#include "append.cl"
#include "../bits.cl"

#define FRACTION_BITS 52
#define HIDDEN_BIT (1ul << FRACTION_BITS)
#define SIGN_BIT (1ul << 63)
#define INFINITE (0x7FFul << FRACTION_BITS)
#define LOWEST_POWER (-292)
#define MOST_DIGITS 17
#define LONGEST_NUMBER 24
#define TEN_TO_8 100000000ul
#define TEN_TO_16 (TEN_TO_8 * TEN_TO_8)
#define ZEROS 0x3030303030303030ul

// The leading 128 bits of a power of ten, rounded up.
typedef struct {
    ulong high, low;
} Power;

typedef struct {
    ulong digits;
    int exponent;
} Decimal;

INLINE ulong high_word(ulong left, ulong right) {
#if X86 && defined(__SIZEOF_INT128__)
    return (ulong)((__uint128_t)left * right >> 64);  // one instruction, which mul_hi need not be
#else
    return mul_hi(left, right);
#endif
}

// Of a word that is not zero. The PoCL wheel calls built-in functions, and inlines none.
INLINE int empty_high_bytes(ulong word) {
#if X86
    return __builtin_clzl(word) / 8;
#else
    return (int)clz(word) / 8;
#endif
}

// The top word of the product, made odd if the rest is more than the power's rounding.
INLINE ulong scaled(Power power, ulong value) {
    const ulong carried = high_word(power.low, value), middle = power.high * value + carried;
    return (high_word(power.high, value) + (middle < carried)) | (middle > 1);
}

// Of a finite double above zero.
INLINE Decimal shortest(ulong bits, __global const Power *powers) {
    const ulong fraction = bits & (HIDDEN_BIT - 1);
    const int biased = (int)(bits >> FRACTION_BITS), twos = biased + !biased - 1075;
    const ulong significand = biased ? fraction | HIDDEN_BIT : fraction;
    const int lopsided = !fraction && biased > 1;  // the double below is half as far away
    // The constants are log10(2) and log10(4/3) in 22 bits, and log2(10) in 19.
    const int tens = (twos * 1262611 - lopsided * 524031) >> 22;
    const int shift = twos + ((-tens * 1741647) >> 19) + 1;
    const Power power = powers[-tens - LOWEST_POWER];

    // In quarters of 10^tens. An odd significand does not own the ends of its interval.
    const ulong open = significand & 1;
    const ulong lowest = scaled(power, (4 * significand - 2 + lopsided) << shift) + open;
    const ulong highest = scaled(power, (4 * significand + 2) << shift) - open;
    const ulong exact = scaled(power, 4 * significand << shift);

    const ulong below = exact / 4, round_below = below / 10 * 10;
    const bool round_down = lowest <= 4 * round_below, round_up = 4 * round_below + 40 <= highest;
    const bool down = lowest <= 4 * below, up = 4 * below + 4 <= highest;
    const bool nearer_up = exact + (below & 1) > 4 * below + 2;  // a tie goes to the even digit
    const ulong nearest = below + (down != up ? up : nearer_up);
    const bool is_round = (below >= 10) & (round_down != round_up);
    const Decimal decimal = {is_round ? round_below + 10 * round_up : nearest, tens};
    return decimal;
}

// A number below 10^8 with a digit in each byte, the first lowest. Each step halves every part.
INLINE ulong eight_digits(uint number) {
    const ulong fours = number / 10000 | (ulong)(number % 10000) << 32;
    const ulong hundreds = (fours * 10486 >> 20) & 0x0000007F0000007Ful;
    const ulong twos = hundreds | (fours - 100 * hundreds) << 16;
    const ulong tens = (twos * 103 >> 10) & 0x000F000F000F000Ful;
    return tens | (twos - 10 * tens) << 8;
}

INLINE __global uchar *append_whole(__global uchar *cursor, long number) {
    *cursor = '-';
    cursor += number < 0;
    ulong rest = number < 0 ? -(ulong)number : (ulong)number;
    if (rest < TEN_TO_8) {  // with no branch on its length
        const ulong digits = eight_digits((uint)rest);
        const uint zeros = lowest_bit(digits | 1ul << 56) / 8;
        store_word(cursor, (digits | ZEROS) >> 8 * zeros);
        return cursor + WORD - zeros;
    }
    int length = 1;
    SCALAR for (ulong power = 10; power <= rest; power *= 10) length++;
    SCALAR for (int place = length; place--; rest /= 10) cursor[place] = '0' + rest % 10;
    return cursor + length;
}

// `plus` is whether a positive exponent has a sign.
INLINE __global uchar *append_finite(__global uchar *cursor, ulong bits,
                                     __global const Power *powers, bool plus) {
    *cursor = '-';
    cursor += bits >> 63;
    Decimal decimal = {0, 1 - MOST_DIGITS};
    if (bits & ~SIGN_BIT) {
        decimal = shortest(bits & ~SIGN_BIT, powers);
        do {  // once, with no branch to guess, unless the double is subnormal
            const bool is_short = decimal.digits < TEN_TO_16;
            decimal.digits *= is_short ? 10 : 1;
            decimal.exponent -= is_short;
        } while (decimal.digits < TEN_TO_16);
    }
    const uint first_nine = (uint)(decimal.digits / TEN_TO_8);
    const ulong middle = eight_digits(first_nine % (uint)TEN_TO_8);
    const ulong last = eight_digits((uint)(decimal.digits % TEN_TO_8));
    const int length = last ? MOST_DIGITS - empty_high_bytes(last)
                            : (middle ? MOST_DIGITS - 8 - empty_high_bytes(middle) : 1);
    const int point = decimal.exponent + MOST_DIGITS;  // so many digits stand before it
    const bool is_plain = -5 < point && point < MOST_DIGITS, is_small = is_plain && point <= 0;

    store_word(cursor, ZEROS);
    __global uchar *digits = cursor + (is_small ? 2 - point : 1);
    digits[0] = '0' + first_nine / (uint)TEN_TO_8;
    store_word(digits + 1, middle | ZEROS);
    store_word(digits + 1 + WORD, last | ZEROS);
    if (is_small) {
        cursor[1] = '.';
        return digits + length;
    }
    const int leading = is_plain ? point : 1;
    SCALAR for (int place = 0; place < leading; place++) {  // the point moves behind them
        cursor[place] = cursor[place + 1];
        cursor[place + 1] = '.';
    }
    if (is_plain) return digits + (length > point ? length : point + 1);
    cursor += length + (length > 1);
    cursor[0] = 'e';
    cursor[1] = '+';
    return append_whole(cursor + 1 + (plus && point > 0), point - 1);
}

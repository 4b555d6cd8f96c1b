"""Tests whether characters spell one number, such as 1,234.5 or 二千十. It computes no value."""

from libc.stdint cimport int32_t, uint32_t
from libc.string cimport memset


cdef enum Verdict:
    FINE, BAD_COMMA, BAD_POINT, BAD


cdef struct Amount:
    int32_t digits  # 0 if there is no amount
    int32_t zeros  # the zeros that follow the digits
    int32_t point  # the number of digits before the decimal point, or 0 if there is none


cdef struct Numeral:
    Amount total  # up to the last of 万, 億 and 兆
    Amount group  # since then, up to the last of 十, 百 and 千
    Amount last
    bint nonzero  # whether `last` has a digit other than zero
    bint has_comma, ends_in_point
    int32_t since_comma  # the digits since the last comma


cdef inline void begin(Numeral* self) noexcept nogil:
    memset(self, 0, sizeof(Numeral))


cdef inline Verdict take(Numeral* self, uint32_t code) noexcept nogil:
    if code == ord(","):
        if not _takes_comma(self):
            return BAD_COMMA
        self.has_comma, self.since_comma = True, 0
    elif code == ord("."):
        if self.last.digits and self.has_comma and not _takes_comma(self):
            return BAD_COMMA
        if self.last.point or not self.last.digits:
            return BAD_POINT
        self.last.point, self.has_comma, self.ends_in_point = self.last.digits, False, True
    elif <Py_UCS4>code in "0123456789〇一二三四五六七八九":
        self.last.digits += 1
        self.since_comma += 1
        self.nonzero |= <Py_UCS4>code not in "0〇"
        self.ends_in_point = False
    else:
        return FINE if _take_unit(self, _zeros_of(code)) else BAD
    return FINE


cdef inline Verdict finish(Numeral* self) noexcept nogil:
    if self.ends_in_point:
        return BAD_POINT
    if self.has_comma and self.since_comma != 3:
        return BAD_COMMA
    return FINE if _add(&self.group, self.last) and _add(&self.total, self.group) else BAD


cdef inline bint _takes_comma(const Numeral* self) noexcept nogil:
    return self.since_comma == 3 if self.has_comma else self.nonzero and self.since_comma <= 3


cdef inline int _zeros_of(Py_UCS4 unit) noexcept nogil:
    return (
        1 if unit == "十" else 2 if unit == "百" else 3 if unit == "千"
        else 4 if unit == "万" else 8 if unit == "億" else 12 if unit == "兆" else 0
    )


cdef inline bint _take_unit(Numeral* self, int zeros) noexcept nogil:
    if 0 < zeros < 4:
        self.last.digits, self.last.zeros = max(self.last.digits, 1), zeros
    if not (zeros and _add(&self.group, self.last)):
        return False
    if zeros >= 4:
        self.group.zeros += zeros
        if not (self.group.digits and _add(&self.total, self.group)):
            return False
        self.group = Amount(0, 0, 0)
    self.last, self.nonzero, self.has_comma, self.since_comma = Amount(0, 0, 0), False, False, 0
    return True


cdef inline bint _add(Amount* self, Amount other) noexcept nogil:
    """Add `other` to an amount. Returns False unless it fits in that amount's trailing zeros."""
    if not (self.digits and other.digits):
        if other.digits:
            self[0] = other
        return True
    self[0], other = _shift_point(self[0]), _shift_point(other)
    cdef int32_t room = self.zeros - (other.point or other.digits + other.zeros)
    if room < 0:
        return False
    if other.point:
        self.point = self.digits + room + other.point
    self.digits += room + other.digits
    self.zeros = other.zeros
    return True


cdef inline Amount _shift_point(Amount amount) noexcept nogil:
    """The same amount, with a point or with zeros but not with both."""
    cdef int32_t decimals = amount.digits - amount.point
    if not amount.point:
        return amount
    if decimals > amount.zeros:
        return Amount(amount.digits, 0, amount.point + amount.zeros)
    return Amount(amount.digits, amount.zeros - decimals, 0)

"""Tables of layers as people make them."""

import pytest

from support import convrig, record, records, rows

WANTED = record(n=8, c=4, k=6, input=[9, 12], filter=[3, 1], stride=[2, 2], pad_begin=[1, 0], pad_end=[1, 0])


def read(text, status=0):
    return convrig("convert", "-", stdin=text, status=status)


@pytest.mark.parametrize(
    "sheet",
    [
        "N,C,H,W,K,R,S,stride,pad_h,pad_w\n8,4,9,12,6,3,1,2,1,0\n",
        "mb\tic\tih\tiw\toc\tkh\tkw\tsh\tsw\tph\tpw\n8\t4\t9\t12\t6\t3\t1\t2\t2\t1\t0\n",
        "n;c;Hi;Wi;k;Y;X;Strides;Pads\n8;4;9;12;6;3;1;2x2;1x0\n",
        'Our layers\n\nBatch Size,In Channels,Out Channels,Height,Width,Kernel Size,Stride,Padding\n8,4,6,9,12,"(3, 1)",2,"(1, 0)"\n',  # noqa: E501
        "n,c,k,input,filter,stride,pad_begin\n8,4,6,9x12,3x1,2,1x0\n",
        "batch,cin,cout,input_size,fil_h,fil_w,stride,pad\n8.0,4,6,9x12,3,1,2,1x0\n",
    ],
)
def test_the_usual_headings(sheet):
    assert records(read(sheet).stdout) == [WANTED]


def test_the_rank_follows_the_input():
    def read_one(headings, cells):
        (one,) = records(read(f"n,c,k,pad,{headings}\n2,4,6,1,{cells}\n").stdout)
        return one

    assert read_one("w,kernel", "8,3") == read_one("input,filter", "8,3") == record(input=[8])
    assert read_one("input_size,kernel", "8,3") == record()
    assert read_one("d,h,w,t,r,s", "5,6,7,1,2,3") == record(input=[5, 6, 7], filter=[1, 2, 3])


def test_d_is_the_depth_only_beside_the_height_or_width():
    assert records(read("c,k,height,width,d,kernel\n4,6,6,7,5,1\n").stdout)[0]["input"] == [5, 6, 7]
    done = read("c,k,h,w,kernel,stride,d\n4,6,6,7,1,1,2\n")
    assert records(done.stdout)[0]["input"] == [6, 7]
    assert done.stderr.endswith("not read: 'd'\n")


def test_the_other_fields_of_a_record_are_kept():
    sheet = "layer,pass,precision,layout,g,n,c,k,h,w,kernel,stride,pad,pad_end,transposed,output_padding,count\n"
    sheet += "up 1,bwd_data,fp16,NHWC,2,2,4,6,8,8,3,2,1,0x1,TRUE,1,5\n"
    changes = {"dir": "bwd_data", "dtype": "f16", "layout": "nhwc", "groups": 2, "stride": [2, 2], "pad_end": [0, 1]}
    assert rows(read(sheet).stdout) == [record(**changes, transposed=True, output_pad=[1, 1], count=5, name="up 1")]


def test_defaults_and_unread_columns_are_named_once():
    done = read("id,c,k,h,w,r,s,p,q\n1,4,6,8,8,3,3,1,1\n2,4,7,8,8,3,3,1,1\n")
    assert records(done.stdout)[0] == record(n=1, pad_begin=[0, 0], pad_end=[0, 0])
    (warning,) = done.stderr.splitlines()
    assert "dir fwd, dtype f32, layout nchw, n 1, groups 1, stride 1, dilation 1, pad 0" in warning
    assert warning.endswith("not read: 'id', 'p', 'q'")


@pytest.mark.parametrize(
    ("sheet", "cause"),
    [
        ("c,out_channels,k,h,w,kernel\n4,6,3,8,8,3\n", "the columns out_channels and k both stand for k"),
        ("c,k,h,w,kernel,pad,pad_h\n4,6,8,8,3,1,1\n", "both stand for pad_begin"),
        ("c,k,h,kernel\n4,6,8,3\n", ":2: no column gives the width of input"),
        ("c,k,h,w,kernel,stride_h\n4,6,8,8,3,2\n", ":2: no column gives the width of stride"),
        ("c,k,h,w,t,r,s\n4,6,8,8,3,3,3\n", ":2: there is t, but the input has no depth"),
        ("c,k,input_size,kernel\n3,6,3x8x8,3\n", ":2: input_size is a side, or a height and a width"),
        ("c,k,h,w,kernel,stride\n4,6,8,8,3,\n", ":2: stride is empty"),
        ("c,k,h,w,kernel,dtype\n4,6,8,8,3,\n", ":2: dtype is missing"),
        ("c,k,h,w,kernel,pad\n4,6,8,8,3,same\n", "pad is 'same'"),
    ],
)
def test_nothing_is_guessed(sheet, cause):
    assert cause in read(sheet, status=2).stderr


def test_a_column_of_commands_comes_before_the_sizes_beside_it():
    sheet = "c,k,h,w,kernel,Command\n1,1,1,1,1,conv -n 2 -c 4 -k 6 -H 8 -W 8 -p 1 -q 1 -F 1\n"
    assert records(read(sheet).stdout) == [record()]
